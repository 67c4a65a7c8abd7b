"""Where a narrow model looks. Nothing here is learned.

A dense layer that sees the whole image must learn each object again at every position and in every
colour. One that looks through a window at what is still unexplained learns it once.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.geometry import pixel_centres
from gswm_jax.stills.config import StillConfig

WINDOW_PIXELS = (16, 16)

# All as shares of an object's size.
_WINDOW, _BLUR, _REACH = 4 / 3, 1 / 6, 0.4


class Focus(NamedTuple):
    centre: Float[Array, "... 2"]  # x, y from -1 to 1
    colour: Float[Array, "... channel"]

    def window(self, config: StillConfig) -> Float[Array, "4"]:
        return jnp.concatenate([jnp.full(2, _WINDOW * config.object_size), self.centre])


def contrast(
    image: Float[Array, "height channel width"], other: Float[Array, "#height channel #width"]
) -> Float[Array, "height width"]:
    """The largest difference over the channels."""
    difference = jnp.abs(image - other)
    # Unlike a reduction, this fuses with what comes before and after it.
    largest = difference[:, 0]
    for channel in range(1, image.shape[1]):
        largest = jnp.maximum(largest, difference[:, channel])
    return largest


def likeness(
    image: Float[Array, "height channel width"], colour: Float[Array, " channel"]
) -> Float[Array, "height width"]:
    return jnp.maximum(1 - contrast(image, colour[None, :, None]), 0)


def find_focus(
    config: StillConfig,
    image: Float[Array, "height channel width"],
    salience: Float[Array, "height width"],
) -> Focus:
    """The colour where salience is densest, and the middle of that colour's pixels nearby."""
    height, _, width = image.shape
    ys, xs = pixel_centres(height), pixel_centres(width)

    def bell(points: Array, centre: Array, share: float) -> Array:
        return jnp.exp(-0.5 * ((points - centre) / (2 * share * config.object_size)) ** 2)

    across = salience @ bell(xs[:, None], xs, _BLUR)
    density = (across.T @ bell(ys[:, None], ys, _BLUR)).T
    row, column = jnp.divmod(jnp.argmax(density * salience), width)
    colour = image[row, :, column]
    near = bell(ys, ys[row], _REACH)[:, None] * bell(xs, xs[column], _REACH)
    weights = salience * likeness(image, colour) * near + 1e-12
    centre = jnp.stack([weights.sum(axis=0) @ xs, weights.sum(axis=1) @ ys]) / weights.sum()
    return Focus(centre, colour)
