"""Arrays as clips: which axis is which."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from numpy.typing import ArrayLike

from gswm_jax.errors import InputError
from gswm_jax.media.clip import Clip
from gswm_jax.media.pixels import CHANNEL_COUNTS, Size

Shape = tuple[int, ...]
FrameReader = Callable[[int | None, range], Iterator[np.ndarray]]
"""Given an index in the batch (None without one) and times, yields those frames as stored."""

# Four planes are more often stacked gray frames than RGBA.
_LEADING_CHANNEL_COUNTS = (1, 3)


@dataclasses.dataclass(frozen=True)
class Layout:
    batch: int | None
    time: int
    size: Size
    channels: int
    channels_first: bool


def layout_of(shape: Shape) -> Layout | None:
    """The one way to read `shape` as video, or None if there is none or more than one."""
    if len(shape) == 3:
        is_one_image = shape[-1] <= max(CHANNEL_COUNTS)
        return None if is_one_image else Layout(None, shape[0], (shape[1], shape[2]), 1, False)
    if len(shape) not in (4, 5):
        return None
    batch = shape[0] if len(shape) == 5 else None
    time, first, middle, last = shape[-4:]
    channels_first = first in _LEADING_CHANNEL_COUNTS
    if channels_first == (last in CHANNEL_COUNTS):
        return None
    if not channels_first:
        return Layout(batch, time, (first, middle), last, False)
    could_be_channels_then_time = time in _LEADING_CHANNEL_COUNTS and (time, first) != (1, 1)
    return None if could_be_channels_then_time else Layout(batch, time, (middle, last), first, True)


def clips_of_shape(
    shape: Shape, read: FrameReader, *, name: str, source: str, files: tuple[Path, ...] = ()
) -> list[Clip]:
    """One clip for each video in an array, wherever that array is kept."""
    if 0 in shape:
        raise InputError(f"{source}: the array is empty, with shape {shape}")
    layout = layout_of(shape)
    if layout is None:
        raise InputError(
            f"{source}: the axes of shape {shape} are ambiguous; arrange them as [time, height,"
            " width, channels] or [clips, time, height, width, channels], with 1, 3 or 4 channels"
        )

    def decode(index: int | None, stride: int) -> Iterator[np.ndarray]:
        for frame in read(index, range(0, layout.time, stride)):
            yield np.moveaxis(frame, 0, -1) if layout.channels_first else np.atleast_3d(frame)

    def clip(index: int | None) -> Clip:
        label = "" if index is None else f"[{index}]"
        return Clip(
            name=name + label,
            source=source + label,
            size=layout.size,
            decode=functools.partial(decode, index),
            frame_count=layout.time,
            files=files,
        )

    return [clip(None)] if layout.batch is None else [clip(i) for i in range(layout.batch)]


def read_by_indexing(array: np.ndarray, index: int | None, times: range) -> Iterator[np.ndarray]:
    video = array if index is None else array[index]
    return (video[time] for time in times)


def clips_of_array(video: ArrayLike, *, name: str = "the video") -> list[Clip]:
    """One clip for [T, H, W, C], or B clips for [B, T, H, W, C]."""
    array = _as_array(video, name)
    read = functools.partial(read_by_indexing, array)
    return clips_of_shape(array.shape, read, name=name, source=name)


def as_video(
    video: ArrayLike, size: Size | None = None, stride: int = 1, *, name: str = "the video"
) -> UInt8[np.ndarray, "*batch time height width 3"]:
    """Gives the frames that a file with these pixels would, keeping a batch axis."""
    array = _as_array(video, name)
    videos = [clip.read(size, stride) for clip in clips_of_array(array, name=name)]
    return np.stack(videos) if array.ndim == 5 else videos[0]


def _as_array(video: ArrayLike, name: str) -> np.ndarray:
    try:
        return np.asarray(video)
    except ValueError as error:
        raise InputError(f"{name}: its frames or clips differ in shape") from error
