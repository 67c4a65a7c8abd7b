"""What evaluation asks of a model."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from jaxtyping import UInt8

Videos = UInt8[np.ndarray, "batch time height width 3"]


@runtime_checkable
class Predictor(Protocol):
    """Both methods return an object with these NumPy attributes, led by [batch, time]:

    boxes         [slot, 4]  centre x, centre y, width, height, in pixels
    presence, ids [slot]
    frames, background  [height, width, 3]  floats from 0 to 1
    segmentation  [height, width]  slot + 1; 0 is background
    layers        [slot, height, width, 4]  premultiplied colour, then alpha

    The pictures are read only when needed, so they may be rendered on demand.
    """

    def track(self, video: Videos) -> Any:
        """Discovers in every frame. No step may depend on later frames, which can be padding."""
        ...

    def imagine(
        self,
        video: Videos,
        *,
        steps: int,
        samples: int | None = None,
        seed: int | None = None,
        discover: Any = "every",
    ) -> Any:
        """The imagined steps only; `samples` adds a first axis. `discover`: "every" or "first"."""
        ...
