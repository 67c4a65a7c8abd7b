"""One frame, from any pixel type to uint8 RGB at the wanted size."""

import numpy as np
from jaxtyping import Shaped, UInt8
from numpy.typing import ArrayLike
from PIL import Image

from gswm_jax.errors import InputError

Size = tuple[int, int]  # height, width

LARGEST_SIDE = 8192
CHANNEL_COUNTS = (1, 3, 4)  # gray, RGB, RGBA
_FLOAT_SLACK = 1e-3  # interpolation and half precision overshoot 0 and 1 a little


def check_size(size: Size, source: str) -> None:
    height, width = size
    if not (0 < height <= LARGEST_SIDE and 0 < width <= LARGEST_SIDE):
        raise InputError(
            f"{source}: frames are {height} high by {width} wide;"
            f" each side must be from 1 to {LARGEST_SIDE:,} pixels"
        )


def as_frame(
    image: ArrayLike, size: Size | None = None, *, name: str = "the image"
) -> UInt8[np.ndarray, "height width 3"]:
    """Converts one [H, W] or [H, W, C] image, exactly as a frame of a clip is converted."""
    pixels = np.asarray(image)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[-1] not in CHANNEL_COUNTS:
        raise InputError(
            f"{name}: shape {np.shape(image)} is not [height, width, channels]"
            " with 1, 3 or 4 channels"
        )
    check_size(pixels.shape[:2], name)
    rgb = _to_rgb(_to_bytes(pixels, name))
    if size is None or tuple(size) == rgb.shape[:2]:
        return np.ascontiguousarray(rgb)
    check_size(size, "the frame size")
    # Averaging whole blocks first makes large frames cheap, and still counts every pixel.
    resized = Image.fromarray(rgb).resize(size[::-1], Image.Resampling.BILINEAR, reducing_gap=2.0)
    return np.array(resized)


def is_16_bit(dtype: np.dtype) -> bool:
    return dtype.kind == "u" and dtype.itemsize == 2


def _to_bytes(
    pixels: Shaped[np.ndarray, "height width channels"], name: str
) -> UInt8[np.ndarray, "height width channels"]:
    """The scale follows from the type alone, so that no frame depends on its neighbours."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype == np.bool_:
        return pixels.astype(np.uint8) * np.uint8(255)
    if is_16_bit(pixels.dtype):
        return ((pixels.astype(np.uint32) + 128) // 257).astype(np.uint8)
    if pixels.dtype.kind in "iu":
        if pixels.min() < 0 or pixels.max() > 255:
            raise InputError(
                f"{name}: {pixels.dtype} values run from {pixels.min()} to {pixels.max()};"
                " integers must be from 0 to 255, or uint16"
            )
        return pixels.astype(np.uint8)
    if not np.can_cast(pixels.dtype, np.float64):
        raise InputError(f"{name}: values of type {pixels.dtype} are not pixels")
    values = pixels.astype(np.float32, copy=False)
    low, high = values.min(), values.max()
    if np.isnan(low):
        raise InputError(f"{name}: the pixels contain NaN")
    if low < -_FLOAT_SLACK or high > 1 + _FLOAT_SLACK:
        raise InputError(
            f"{name}: float values run from {low:g} to {high:g}; floats must be from 0 to 1"
            " (rescale them, or use uint8 for 0 to 255)"
        )
    return np.rint(values * 255).astype(np.uint8)


def _to_rgb(
    pixels: UInt8[np.ndarray, "height width channels"],
) -> UInt8[np.ndarray, "height width 3"]:
    if pixels.shape[-1] == 1:
        return np.repeat(pixels, 3, axis=-1)
    if pixels.shape[-1] == 4 and pixels[..., 3].min() == 255:
        return np.array(Image.fromarray(pixels).convert("RGB"))  # faster than a strided copy
    if pixels.shape[-1] == 4:
        # Over black: dropping alpha would expose colours that no viewer shows.
        weighted = pixels[..., :3].astype(np.uint16) * pixels[..., 3:]
        return ((weighted + 127) // 255).astype(np.uint8)
    return pixels
