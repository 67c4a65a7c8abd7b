"""The result of tracking or imagining."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from gswm_jax.errors import InputError
from gswm_jax.models.gswm import GSWM
from gswm_jax.models.gswm.objects import PRESENT
from gswm_jax.models.gswm.sequences import Variables
from gswm_jax.trained import pictures
from gswm_jax.trained.snapshots import Snapshot


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Tracks:
    """Objects over time, as NumPy arrays. Samples and the batch, if any, lead the time axis.

    Boxes and velocity are in the input's pixels. Pictures are at the model's resolution, and
    are rendered when first read. An object keeps its slot for life.
    """

    snapshots: Snapshot
    network: GSWM
    variables: Variables
    input_size: tuple[int, int]  # height, width
    frame_stride: int
    frame_rate: float | None = None  # of the input, if it has one
    clips: np.ndarray | None = None  # the `Clip` of each example; None if they are imagined

    @property
    def boxes(self) -> Float[np.ndarray, "*batch time slot 4"]:
        """Centre x, centre y, width, height."""
        return np.asarray(self.snapshots.boxes)

    @property
    def presence(self) -> Float[np.ndarray, "*batch time slot"]:
        return np.asarray(self.snapshots.presence)

    @property
    def present(self) -> Bool[np.ndarray, "*batch time slot"]:
        """Which slots hold an object. The other arrays mean nothing elsewhere."""
        return self.presence > PRESENT

    @property
    def ids(self) -> Int[np.ndarray, "*batch time slot"]:
        return np.asarray(self.snapshots.ids)

    @property
    def depth(self) -> Float[np.ndarray, "*batch time slot"]:
        """Lower is nearer."""
        return np.asarray(self.snapshots.depth)

    @property
    def appearance(self) -> Float[np.ndarray, "*batch time slot what"]:
        return np.asarray(self.snapshots.appearance)

    @property
    def velocity(self) -> Float[np.ndarray, "*batch time slot 2"]:
        """Pixels for each input frame, over the last step; 0 where an object is discovered."""
        return np.asarray(self.snapshots.velocity)

    @property
    def features(self) -> Float[np.ndarray, "*batch time slot feature"]:
        """All that the model knows of an object: the paper's z, motion and the prior memory."""
        return np.asarray(self.snapshots.features)

    @property
    def frame_numbers(self) -> Int[np.ndarray, "*batch time"]:
        """Which frames of the input these are, from 0. Imagined ones count on past its end."""
        return np.asarray(self.snapshots.frame_number)

    @functools.cached_property
    def frames(self) -> Float[np.ndarray, "*batch time height width 3"]:
        return self._draw("frames")

    @functools.cached_property
    def segmentation(self) -> Int[np.ndarray, "*batch time height width"]:
        """Slot + 1; 0 is background."""
        return self._draw("segmentation")

    @functools.cached_property
    def background(self) -> Float[np.ndarray, "*batch time height width 3"]:
        return self._draw("background")

    @functools.cached_property
    def layers(self) -> Float[np.ndarray, "*batch time slot height width 4"]:
        """Each object alone: its colour times its alpha, then its alpha."""
        return self._draw("layers")

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.frame_numbers.shape[:-1]

    @property
    def steps(self) -> int:
        return self.frame_numbers.shape[-1]

    def __getitem__(self, index: Any) -> "Tracks":
        """Picks samples or examples, as NumPy would from an array of `batch_shape`."""
        if not self.batch_shape:
            raise InputError("These tracks have no batch axis; `during` picks frames.")
        positions = np.arange(np.prod(self.batch_shape)).reshape(self.batch_shape)[index]
        at = np.unravel_index(positions, self.batch_shape)
        clips = None if self.clips is None else np.asarray(self.clips[at], object)
        snapshots = jax.tree.map(lambda array: array[at], self.snapshots)
        return dataclasses.replace(self, snapshots=snapshots, clips=clips)

    def during(self, start: int | None, stop: int | None) -> "Tracks":
        """The steps `start:stop`, with nothing rendered yet."""
        if not range(self.steps)[start:stop]:
            raise InputError(f"{start}:{stop} holds none of these {self.steps} steps.")
        at = (*[slice(None)] * len(self.batch_shape), slice(start, stop))
        snapshots = jax.tree.map(lambda array: array[at], self.snapshots)
        return dataclasses.replace(self, snapshots=snapshots)

    def __repr__(self) -> str:
        batch = f"batch {self.batch_shape}, " if self.batch_shape else ""
        kind = "imagined" if self.clips is None else "tracked"
        most = self.present.sum(axis=-1).max(initial=0)
        return f"Tracks({batch}{self.steps} {kind} steps, up to {most} objects at once)"

    def _draw(self, part: str) -> np.ndarray:
        return pictures.draw_in_chunks(self.network, self.variables, self.snapshots, part)
