"""How close two pictures are. Both are floats from 0 to 1."""

import numpy as np
from jaxtyping import Float

# Equal frames would score infinity. This is about the rounding error of 8-bit colour.
HIGHEST_PSNR = 60.0
SSIM_WINDOW = 11
_SSIM_SIGMA = 1.5

Pictures = Float[np.ndarray, "*batch height width channel"]
Scores = Float[np.ndarray, "*batch"]


def mean_squared_error(frames: Pictures, true_frames: Pictures) -> Scores:
    return np.asarray(np.square(frames - true_frames).mean((-3, -2, -1)))


def psnr(frames: Pictures, true_frames: Pictures) -> Scores:
    """Peak signal-to-noise ratio in decibels, at most `HIGHEST_PSNR`."""
    error = np.maximum(mean_squared_error(frames, true_frames), 10 ** (-HIGHEST_PSNR / 10))
    return np.asarray(-10 * np.log10(error))


def ssim(frames: Pictures, true_frames: Pictures) -> Scores:
    """Structural similarity (Wang et al., 2004), averaged over channels.

    NaN for pictures smaller than its Gaussian window.
    """
    height, width = frames.shape[-3:-1]
    scores = np.full(frames.shape[:-3], np.nan)
    if min(height, width) < SSIM_WINDOW:
        return scores
    blur_rows, blur_columns = _window_matrix(height), _window_matrix(width).T.copy()
    # One picture at a time stays in the cache, which is faster than one large product.
    for index in np.ndindex(scores.shape):
        x, y = (
            np.ascontiguousarray(np.moveaxis(picture[index], -1, 0), np.float32)
            for picture in (frames, true_frames)
        )
        moments = blur_rows @ np.stack([x, y, x * x + y * y, x * y]) @ blur_columns
        mean_x, mean_y, mean_squares, mean_product = moments
        product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
        luminance = (2 * product + 0.01**2) / (squares + 0.01**2)
        structure = (2 * (mean_product - product) + 0.03**2) / (mean_squares - squares + 0.03**2)
        scores[index] = (luminance * structure).mean()
    return scores


def _window_matrix(length: int) -> Float[np.ndarray, "window length"]:
    """Each row is the Gaussian at one place where it fits whole."""
    half = SSIM_WINDOW // 2
    offsets = np.arange(length) - np.arange(half, length - half)[:, None]
    weights = np.exp(-0.5 * (offsets / _SSIM_SIGMA) ** 2) * (np.abs(offsets) <= half)
    return (weights / weights.sum(-1, keepdims=True)).astype(np.float32)
