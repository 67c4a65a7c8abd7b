"""Axis-aligned boxes: cropping, pasting and overlap.

A box is (width, height, x, y): size as a fraction of the frame, centre from -1 to 1, y down.
Images here are *planar*, [row, channel, column], so that resampling either axis is a plain
matrix product with no gather, scatter or transpose of a full-size array.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Shaped

from gswm_jax.short_axes import repeat_along

Picture = Float[Array, "height channel width"]

_TINY_SIZE = 1e-9


def to_planar(
    image: Shaped[Array, "*batch height width channel"],
) -> Shaped[Array, "*batch height channel width"]:
    return jnp.swapaxes(image, -1, -2)


def from_planar(
    image: Shaped[Array, "*batch height channel width"],
) -> Shaped[Array, "*batch height width channel"]:
    return jnp.swapaxes(image, -1, -2)


def pixels_per_unit(frame_size: Int[Array, "2"]) -> Float[Array, "2"]:
    """In x and y, given height and width. Positions span 2 units, from -1 to 1."""
    return frame_size[::-1] / 2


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


def _pasting_weights(
    box: Float[Array, "4"], glimpse_size: tuple[int, int], size: tuple[int, int]
) -> tuple[Float[Array, "height rows"], Float[Array, "width columns"]]:
    extent = box[:2] + _TINY_SIZE
    extent = jnp.where(extent == 0, _TINY_SIZE, extent)
    rows = _bilinear_weights((pixel_centres(size[0]) - box[3]) / extent[1], glimpse_size[0])
    columns = _bilinear_weights((pixel_centres(size[1]) - box[2]) / extent[0], glimpse_size[1])
    return rows, columns


def _widen(
    glimpse: Float[Array, "rows channel columns"], weights: Float[Array, "width columns"]
) -> Float[Array, "rows channel width"]:
    return (jax.lax.collapse(glimpse, 0, 2) @ weights.T).reshape(*glimpse.shape[:2], -1)


def paste(
    glimpse: Float[Array, "rows channel columns"], box: Float[Array, "4"], size: tuple[int, int]
) -> Float[Array, "height channel width"]:
    """Stretches the glimpse over the box on an empty canvas of `size`."""
    rows, columns = _pasting_weights(box, (len(glimpse), glimpse.shape[2]), size)
    return (rows @ jax.lax.collapse(_widen(glimpse, columns), 1)).reshape(size[0], -1, size[1])


def paste_weighted(
    weights: Float[Array, "object rows 1 columns"],
    values: Float[Array, "object rows channel columns"],
    boxes: Float[Array, "object 4"],
    size: tuple[int, int],
) -> tuple[Float[Array, "height channel width"], Float[Array, "height 1 width"]]:
    """The sums over objects of pasted weight times pasted value, and of pasted weight.

    A canvas row mixes two neighbouring glimpse rows, so a product of two canvases mixes those
    rows' products. The sums are then matrix products, and no object needs a canvas of its own.
    """
    _, side, channels, glimpse_width = values.shape
    rows, columns = jax.vmap(
        lambda box: _pasting_weights(box, (side, glimpse_width), size), out_axes=(1, 0)
    )(boxes)
    weights, values = jax.vmap(_widen)(weights, columns), jax.vmap(_widen)(values, columns)

    def add_up(mixture: Array, strips: Array) -> Array:
        flat = mixture.reshape(size[0], -1)
        return (flat @ strips.reshape(flat.shape[1], -1)).reshape(size[0], -1, size[1])

    spread = repeat_along(weights, 2, channels)
    products = add_up(rows**2, spread * values)
    if side > 1:
        crossed = spread[:, 1:] * values[:, :-1] + spread[:, :-1] * values[:, 1:]
        products += add_up(rows[..., 1:] * rows[..., :-1], crossed)
    return products, add_up(rows, weights)


def overlap(boxes: Float[Array, "n 4"], others: Float[Array, "m 4"]) -> Float[Array, "n m"]:
    """Intersection over union of each pair."""
    size, centre = boxes[:, None, :2], boxes[:, None, 2:] / 2
    other_size, other_centre = others[None, :, :2], others[None, :, 2:] / 2
    low = jnp.maximum(centre - size / 2, other_centre - other_size / 2)
    high = jnp.minimum(centre + size / 2, other_centre + other_size / 2)
    shared = jnp.prod(jnp.maximum(high - low, 0), axis=-1)
    union = jnp.prod(size, axis=-1) + jnp.prod(other_size, axis=-1) - shared
    return shared / jnp.maximum(union, _TINY_SIZE)
