"""Makes a training image harder, without labels."""

import jax.numpy as jnp

from gswm_jax.geometry import Picture
from gswm_jax.stills.background import known_background
from gswm_jax.stills.focus import contrast


def in_one_colour(image: Picture) -> Picture:
    """Gives every object the colour that stands out most, so that only shape can part them."""
    background = known_background(image).colour[:, None]
    strength = contrast(image, background[None])
    row, column = jnp.divmod(jnp.argmax(strength), image.shape[2])
    shape = strength / jnp.maximum(strength[row, column], 1e-6)
    return background + shape[:, None] * (image[row, :, column][:, None] - background)
