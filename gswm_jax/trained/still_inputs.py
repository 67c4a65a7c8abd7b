"""Brings the images that users pass to a model to its size."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int, UInt8
from PIL import Image

from gswm_jax import media
from gswm_jax.errors import InputError
from gswm_jax.media.pixels import Size

_MOST_CHANNELS = 4


class Stills(NamedTuple):
    pixels: UInt8[np.ndarray, "*batch height width 3"]  # at the model's size
    sizes: Int[np.ndarray, "*batch 2"]  # the height and width that each came in


def open_stills(images: Any, size: Size) -> Stills:
    """From one image, an array or a list of them, a path, or a clip."""
    if isinstance(images, str | os.PathLike):
        found = media.find_images(images)
        stills = _stacked(still for clip in found for still in _frames(clip, size))
        is_one_file = len(stills.pixels) == 1 and not Path(images).expanduser().is_dir()
        return Stills(*(part[0] for part in stills)) if is_one_file else stills
    if isinstance(images, media.Clip):
        return _stacked(_frames(images, size))
    if isinstance(images, list | tuple):
        return _stacked(open_stills(image, size) for image in images)
    if isinstance(images, jax.core.Tracer):
        raise InputError("Inside jit, vmap or grad, apply the model's `network` instead.")
    array = np.asarray(images.convert("RGBA") if isinstance(images, Image.Image) else images)
    if array.ndim < 3 or (array.ndim == 3 and array.shape[-1] <= _MOST_CHANNELS):
        return Stills(media.as_frame(array, size), np.array(array.shape[:2]))
    if array.ndim > 4:
        return _stacked(open_stills(part, size) for part in array)
    return open_stills(media.clips_of_array(array, name="the images")[0], size)


def _frames(clip: media.Clip, size: Size) -> Iterator[Stills]:
    return (Stills(frame, np.array(clip.size)) for frame in clip.frames(size))


def _stacked(parts: Iterable[Stills]) -> Stills:
    parts = list(parts)
    if len({part.pixels.shape for part in parts}) != 1:
        raise InputError("A list needs at least one image, and may not mix images with batches.")
    return Stills(*map(np.stack, zip(*parts, strict=True)))
