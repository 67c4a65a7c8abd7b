"""Axis-aligned boxes: cropping, pasting and overlap.

A box is (width, height, x, y): size as a fraction of the frame, centre from -1 to 1, y down.
Images here are *planar*, [row, channel, column], so that resampling either axis is a plain
matrix product with no gather, scatter or transpose of a full-size array.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped

_TINY_SIZE = 1e-9


def to_planar(
    image: Shaped[Array, "*batch height width channel"],
) -> Shaped[Array, "*batch height channel width"]:
    return jnp.swapaxes(image, -1, -2)


def from_planar(
    image: Shaped[Array, "*batch height channel width"],
) -> Shaped[Array, "*batch height width channel"]:
    return jnp.swapaxes(image, -1, -2)


def pixel_centres(count: int) -> Float[Array, " count"]:
    return (2 * jnp.arange(count, dtype=jnp.float32) + 1) / count - 1


def cell_centres(grid: tuple[int, int]) -> Float[Array, "cell 2"]:
    """The (x, y) of each cell of a (rows, columns) grid, row by row."""
    x, y = jnp.meshgrid(pixel_centres(grid[1]), pixel_centres(grid[0]))
    return jnp.stack([x.ravel(), y.ravel()], axis=-1)


def _bilinear_weights(points: Float[Array, " point"], pixels: int) -> Float[Array, "point pixel"]:
    """The matrix that reads an axis of `pixels` at `points`, with zeros outside."""
    position = ((points + 1) * pixels - 1) / 2
    # A hat function made of abs and max has no usable slope exactly on a pixel centre.
    below = jnp.floor(position)
    fraction = (position - below)[:, None]
    distance = jnp.arange(pixels) - below[:, None]
    return jnp.where(distance == 0, 1 - fraction, jnp.where(distance == 1, fraction, 0))


def crop(
    image: Float[Array, "height channel width"], box: Float[Array, "4"], size: tuple[int, int]
) -> Float[Array, "rows channel columns"]:
    """Resamples what lies in the box to `size`."""
    height, channels, width = image.shape
    rows = _bilinear_weights(box[1] * pixel_centres(size[0]) + box[3], height)
    columns = _bilinear_weights(box[0] * pixel_centres(size[1]) + box[2], width)
    strip = (rows @ image.reshape(height, -1)).reshape(-1, width)
    return (strip @ columns.T).reshape(size[0], channels, size[1])


@jax.custom_vjp
def _expand(left: Float[Array, "m k"], right: Float[Array, "k n"]) -> Float[Array, "m n"]:
    """A product far larger than its factors, whose gradient transposes only the factors."""
    return left @ right


def _expand_backward(factors: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    left, right = factors
    return cotangent @ right.T, left.T @ cotangent


_expand.defvjp(lambda left, right: (left @ right, (left, right)), _expand_backward)


def paste(
    glimpse: Float[Array, "rows channel columns"], box: Float[Array, "4"], size: tuple[int, int]
) -> Float[Array, "height channel width"]:
    """Stretches the glimpse over the box on an empty canvas of `size`."""
    glimpse_rows, channels, glimpse_columns = glimpse.shape
    extent = box[:2] + _TINY_SIZE
    extent = jnp.where(extent == 0, _TINY_SIZE, extent)
    rows = _bilinear_weights((pixel_centres(size[0]) - box[3]) / extent[1], glimpse_rows)
    columns = _bilinear_weights((pixel_centres(size[1]) - box[2]) / extent[0], glimpse_columns)
    strip = (glimpse.reshape(-1, glimpse_columns) @ columns.T).reshape(glimpse_rows, -1)
    return _expand(rows, strip).reshape(size[0], channels, size[1])


def overlap(boxes: Float[Array, "n 4"], others: Float[Array, "m 4"]) -> Float[Array, "n m"]:
    """Intersection over union of each pair."""
    size, centre = boxes[:, None, :2], boxes[:, None, 2:] / 2
    other_size, other_centre = others[None, :, :2], others[None, :, 2:] / 2
    low = jnp.maximum(centre - size / 2, other_centre - other_size / 2)
    high = jnp.minimum(centre + size / 2, other_centre + other_size / 2)
    shared = jnp.prod(jnp.maximum(high - low, 0), axis=-1)
    union = jnp.prod(size, axis=-1) + jnp.prod(other_size, axis=-1) - shared
    return shared / jnp.maximum(union, _TINY_SIZE)
