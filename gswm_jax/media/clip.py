"""A sequence of frames, whatever holds it."""

import dataclasses
import itertools
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from gswm_jax.errors import InputError
from gswm_jax.media.pixels import Size, as_frame, check_size, is_16_bit

_log = logging.getLogger(__name__)

_BLACK = 1  # the brightest level of a frame that looks black
_DIM = 16  # the brightest level that 12-bit data reaches in a 16-bit file


@dataclasses.dataclass(frozen=True)
class Clip:
    """Frames that are decoded only when asked for, as often as asked for."""

    name: str  # unique under the searched path, such as "day_1/run.mp4"
    source: str  # what messages call it
    size: Size  # upright height and width, before any resizing
    decode: Callable[[int], Iterator[np.ndarray]] = dataclasses.field(repr=False)
    """Given a stride, yields upright [H, W, C] frames in their stored pixel type."""
    frame_rate: float | None = None  # before any stride; only videos have one
    frame_count: int | None = None  # before any stride; a video's header may lack or misstate it
    files: tuple[Path, ...] = dataclasses.field(default=(), repr=False)

    def __post_init__(self) -> None:
        check_size(self.size, self.source)

    def frames(
        self, size: Size | None = None, stride: int = 1
    ) -> Iterator[UInt8[np.ndarray, "height width 3"]]:
        """Yields frames 0, stride, 2 * stride..., stretched to `size`, holding one at a time.

        Damage may show only at the end of a file, so `InputError` can follow good frames.
        """
        if stride < 1:
            raise InputError(f"the frame stride must be at least 1, not {stride}")
        exposure = _Exposure()
        for index, stored in enumerate(self.decode(stride)):
            name = f"{self.source}, frame {index * stride}"
            if stored.shape[:2] != self.size:
                raise InputError(f"{name}: the size changes from {self.size} to {stored.shape[:2]}")
            frame = as_frame(stored, name=name)
            exposure.observe(stored, frame)
            yield as_frame(frame, size)
        exposure.check(self.source)

    def read(
        self, size: Size | None = None, stride: int = 1, limit: int | None = None
    ) -> UInt8[np.ndarray, "time height width 3"]:
        """All of `frames`, or the first `limit`, as one array."""
        return np.stack(list(itertools.islice(self.frames(size, stride), limit)))


class _Exposure:
    """Notices a clip whose picture is lost because its values do not use their type's range."""

    def __init__(self) -> None:
        self._brightest = 0
        self._has_picture = False
        self._is_16_bit = False

    def observe(self, stored: np.ndarray, frame: np.ndarray) -> None:
        if self._brightest <= _DIM:
            self._brightest = max(self._brightest, int(frame.max()))
            self._has_picture |= bool((stored[..., :3] >= 1).any())
            self._is_16_bit = is_16_bit(stored.dtype)

    def check(self, source: str) -> None:
        if self._has_picture and self._brightest <= _BLACK:
            raise InputError(
                f"{source}: every frame comes out black, because alpha is 0 throughout or the"
                " integers are far below white (255, or 65,535 for 16 bits)"
            )
        if self._has_picture and self._is_16_bit and self._brightest <= _DIM:
            _log.warning("%s is very dark: 16-bit values are read with 65,535 as white", source)
