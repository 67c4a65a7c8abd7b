"""Telling objects apart by colour, for models with a `colour_tolerance`."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.short_axes import add_along


def mean_colours(drawn: Float[Array, "object side side 4"]) -> Float[Array, "object 3"]:
    pixels = drawn.reshape(len(drawn), -1, 4)
    sums = jnp.einsum("kp,kpc->kc", pixels[..., 3] ** 2, pixels.at[..., 3].set(1))
    return sums[:, :3] / (sums[:, 3:] + 1e-6)


def colour_match(
    config: GSWMConfig, colours: Float[Array, "... 3"], others: Float[Array, "... 3"]
) -> Float[Array, "... 1"]:
    """1 for equal colours, and a half at the tolerance."""
    return jnp.exp2(-add_along((colours - others) ** 2, -1) / config.colour_tolerance**2)


def alike(
    config: GSWMConfig, colours: Float[Array, "object 3"], others: Float[Array, "other 3"]
) -> Bool[Array, "object other"]:
    return colour_match(config, colours[:, None], others)[..., 0] > 0.5
