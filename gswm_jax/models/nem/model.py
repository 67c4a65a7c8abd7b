"""N-EM's iterations, its loss, and its answer for an image."""

import functools
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Key

from gswm_jax.geometry import Picture
from gswm_jax.models.nem.component import Component
from gswm_jax.models.nem.config import NEMConfig
from gswm_jax.short_axes import add_along
from gswm_jax.stills.background import known_background
from gswm_jax.stills.decomposition import (
    Decomposition,
    StillNetwork,
    Terms,
    pixel_cost,
    shapes_and_colours,
    squared_distance,
    start_key,
    total,
)
from gswm_jax.stills.focus import contrast
from gswm_jax.stills.networks import scan

START_NOISE, PIXEL_NOISE = range(2)

Shares = Float[Array, "slot height width"]
Means = Float[Array, "slot height channel width"]


class _Mixture(NamedTuple):
    states: Float[Array, "slot state"]
    means: Means
    shares: Shares  # the paper's gamma


class NEM(StillNetwork):
    """Its start and its noise are random, so without a key they are always the same draw."""

    config: NEMConfig

    def setup(self) -> None:
        self.component = nn.vmap(
            Component,
            variable_axes={"params": None},
            split_rngs={"params": False},
            in_axes=(0, 0, 0, None, None),
        )(self.config)

    def __call__(
        self, image: Picture, key: Key[Array, ""] | None = None, step: ArrayLike = 0
    ) -> tuple[Terms, Terms]:
        return self._iterate(image, known_background(image).colour, key)[1], {}

    def decompose(self, image: Picture, key: Key[Array, ""] | None = None) -> Decomposition:
        background = known_background(image).colour
        (_, means, shares), terms = self._iterate(image, background, key)
        owners, foreground = shares.argmax(axis=0), _stands_out(image, background)
        slots = jnp.arange(self.config.slots)[:, None, None]
        present = ((owners == slots) & foreground).any(axis=(1, 2))
        layers = jnp.where(present[:, None, None, None], means, background[:, None])
        shapes, colours = shapes_and_colours(layers, background)
        return Decomposition(
            presence=present.astype(jnp.float32),
            present=present,
            shapes=shapes,
            colours=colours,
            layers=layers,
            background=background,
            picture=add_along(shares[:, :, None] * means, 0)[0],
            owners=owners,
            foreground=foreground,
            loss=total(terms),
        )

    def _iterate(
        self, image: Picture, background: Float[Array, " channel"], key: Key[Array, ""] | None
    ) -> tuple[_Mixture, Terms]:
        config = self.config
        shares = jax.random.uniform(
            start_key(key, START_NOISE), (config.slots, *config.frame_size), minval=1e-6
        )
        start = _Mixture(
            jnp.zeros((config.slots, config.state_size)),
            jnp.broadcast_to(background[:, None], (config.slots, *image.shape)),
            shares / add_along(shares, 0),
        )

        def iterate(module: NEM, mixture: _Mixture, key: Array) -> tuple[_Mixture, Terms]:
            noisy = corrupt(key, image, config.noise) if config.noise else image
            states, means = module.component(*mixture, noisy, background)
            shares = responsibilities(config, image, means)
            return _Mixture(states, means, shares), costs(config, image, background, means, shares)

        keys = jax.random.split(start_key(key, PIXEL_NOISE), config.iterations)
        mixture, terms = scan(self, iterate, start, keys)
        return mixture, jax.tree.map(jnp.mean, terms)


def corrupt(key: Key[Array, ""], image: Picture, share: float) -> Picture:
    """Replaces each pixel, with probability `share`, by a uniform colour."""
    where, values = jax.random.split(key)
    replaced = jax.random.bernoulli(where, share, image[:, :1].shape)
    return jnp.where(replaced, jax.random.uniform(values, image.shape), image)


def responsibilities(config: NEMConfig, image: Picture, means: Means) -> Shares:
    """The E-step: a softmax over the components' log-likelihoods, as a constant."""
    distances = squared_distance(image, jax.lax.stop_gradient(means))
    nearest = functools.reduce(jnp.minimum, distances)
    weights = jnp.exp((nearest - distances) / (2 * config.sigma**2))
    return weights / add_along(weights, 0)


def costs(
    config: NEMConfig,
    image: Picture,
    background: Float[Array, " channel"],
    means: Means,
    shares: Shares,
) -> Terms:
    """A component should match the image where it holds it, and the background elsewhere."""
    held = (shares[:, :, None] * (means - image) ** 2).sum()
    elsewhere = ((1 - shares[:, :, None]) * (means - background[:, None]) ** 2).sum()
    # The weights of the second sum add up to slots - 1 at each pixel.
    constant = (len(means) - 2) * pixel_cost(config, jnp.zeros(()))
    return {
        "reconstruction": pixel_cost(config, held),
        "regulariser": config.regulariser * (pixel_cost(config, elsewhere) + constant),
    }


def _stands_out(
    image: Picture, background: Float[Array, " channel"]
) -> Bool[Array, "height width"]:
    """Unlike the background, by over half of what any pixel is."""
    strength = contrast(image, background[None, :, None])
    return strength > strength.max() / 2
