"""What every still-image model answers with, and the order of its layers."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Key

from gswm_jax.geometry import Picture
from gswm_jax.stills.config import StillConfig
from gswm_jax.stills.focus import contrast

Terms = dict[str, Float[Array, ""]]

_FULL_CONTRAST = 0.25  # a layer fainter than this is never wholly opaque


class Decomposition(NamedTuple):
    """One image taken apart. Absent slots have empty shapes, and layers of background alone."""

    presence: Float[Array, "... slot"]  # probability
    present: Bool[Array, "... slot"]  # the likelier value, or a draw
    shapes: Float[Array, "... slot height width"]  # whole, hidden parts included
    colours: Float[Array, "... slot channel"]
    layers: Float[Array, "... slot height channel width"]  # each slot alone over the background
    background: Float[Array, "... channel"]
    picture: Float[Array, "... height channel width"]
    owners: Int[Array, "... height width"]  # the best slot, even where the background is better
    foreground: Bool[Array, "... height width"]
    loss: Float[Array, "..."]


class StillNetwork(nn.Module):
    """Without a key, every latent takes its mean."""

    config: StillConfig

    def __call__(
        self, image: Picture, key: Key[Array, ""] | None = None, step: ArrayLike = 0
    ) -> tuple[Terms, Terms]:
        """The terms of the loss at this training step, and readings that are only logged."""
        raise NotImplementedError

    def decompose(self, image: Picture, key: Key[Array, ""] | None = None) -> Decomposition:
        raise NotImplementedError

    @nn.nowrap
    def fresh(self, key: Key[Array, ""]) -> Mapping[str, Any]:
        """Untrained variables."""
        return self.init(key, jnp.zeros(self.config.planar_shape))


def total(terms: Terms) -> Float[Array, ""]:
    return jnp.stack(list(terms.values())).sum()


def with_gradient_of(aided: Float[Array, ""], value: Float[Array, ""]) -> Float[Array, ""]:
    """Reports `value`, and trains on `aided`."""
    return jax.lax.stop_gradient(value - aided) + aided


def normal_noise(key: Key[Array, ""] | None, stream: int, *shape: int) -> Float[Array, "..."]:
    if key is None:
        return jnp.zeros(shape)
    return jax.random.normal(jax.random.fold_in(key, stream), shape)


def start_key(key: Key[Array, ""] | None, stream: int) -> Key[Array, ""]:
    """For a random start, which has no useful mean: without a key it is always the same."""
    return jax.random.fold_in(jax.random.key(0) if key is None else key, stream)


def pixel_cost(
    config: StillConfig, squared_error: Float[Array, "*batch"]
) -> Float[Array, "*batch"]:
    """The negative log-likelihood of a whole image, from its summed squared error."""
    constant = math.prod(config.planar_shape) * math.log(2 * math.pi * config.sigma**2)
    return (squared_error / config.sigma**2 + constant) / 2


def squared_distance(
    image: Picture, others: Float[Array, "slot #height channel #width"]
) -> Float[Array, "slot height width"]:
    difference = image - others
    # Unlike a reduction, a sum of slices fuses with its neighbours.
    return sum((difference[:, :, c] ** 2 for c in range(image.shape[1])), jnp.zeros(()))


def shapes_and_colours(
    layers: Float[Array, "slot height channel width"], background: Float[Array, " channel"]
) -> tuple[Float[Array, "slot height width"], Float[Array, "slot channel"]]:
    """Reads layers as flat objects, for the models that have no shapes of their own."""

    def read(layer: Array) -> tuple[Array, Array]:
        strength = contrast(layer, background[None, :, None])
        shape = strength / jnp.maximum(strength.max(), _FULL_CONTRAST)
        added = (shape[:, None] * (layer - background[:, None])).sum(axis=(0, 2))
        return shape, background + added / ((shape**2).sum() + 1e-6)

    return jax.vmap(read)(layers)


def front_to_back(
    image: Picture,
    shapes: Float[Array, "slot height width"],
    colours: Float[Array, "slot channel"],
    present: Bool[Array, " slot"],
) -> Int[Array, " slot"]:
    """The slots in the order that best explains the image, greedily, with absent ones last.

    The layer with the least error over its shape goes in front, and what it covers no longer
    counts against the others.
    """
    errors = shapes * squared_distance(image, colours[:, None, :, None])
    errors = errors.reshape(len(shapes), -1)
    areas = shapes.sum(axis=(1, 2)) + 1e-6

    def take_best(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        uncovered, waiting = state
        cost = jnp.where(present, errors @ uncovered / areas, 1e9)
        best = jnp.argmin(jnp.where(waiting, cost, jnp.inf))
        waiting &= jnp.arange(len(shapes)) != best
        return (uncovered * (1 - shapes[best].ravel()), waiting), best

    start = jnp.ones(errors.shape[1]), jnp.ones(len(shapes), bool)
    return jax.lax.scan(take_best, start, length=len(shapes))[1]
