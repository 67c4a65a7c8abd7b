"""Turning a model's small frames into pictures that can be drawn on."""

import numpy as np
from jaxtyping import Real, UInt8

from gswm_jax.errors import InputError

DISPLAY_SIDE = 256


def enlarge(
    frames: Real[np.ndarray, "*batch height width 3"], scale: int | None = None
) -> UInt8[np.ndarray, "*batch tall wide 3"]:
    """Repeats pixels, so that what is seen is what the model saw. Always returns a new array.

    Takes uint8, or floats from 0 to 1. By default the longer side grows to about 256 pixels.
    """
    if scale is None:
        scale = scale_to_fit(frames.shape[-3:-1])
    if scale < 1:
        raise InputError(f"scale must be at least 1, not {scale}")
    if np.issubdtype(frames.dtype, np.floating):
        frames = np.rint(np.nan_to_num(frames).clip(0, 1) * 255).astype(np.uint8)
    elif frames.dtype != np.uint8:
        raise InputError(f"frames must be uint8 or floats from 0 to 1, not {frames.dtype}")
    return frames.repeat(scale, axis=-2).repeat(scale, axis=-3)


def scale_to_fit(frame_size: tuple[int, ...], side: int = DISPLAY_SIDE) -> int:
    return max(1, round(side / max(frame_size)))
