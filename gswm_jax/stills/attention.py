"""How GMIOO and AIR read pictures, and place a box."""

import math
from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.distributions import Gaussian
from gswm_jax.geometry import Picture, crop
from gswm_jax.layers import Memory
from gswm_jax.stills.config import AttentionConfig, StillConfig
from gswm_jax.stills.focus import WINDOW_PIXELS, Focus, contrast, likeness
from gswm_jax.stills.networks import Encoder, Head, gaussian_from, lstm

Planes = Float[Array, "_height _plane _width"]

_COLOUR_GAIN = 3.0  # so that a few colour inputs count among many features
_FURTHEST_CENTRE = 0.98


def as_planes(
    config: AttentionConfig, image: Picture, pictures: Sequence[Picture], focus: Focus
) -> Planes:
    """What a network sees, as a constant. A narrow one sees where each picture is wrong."""
    if config.narrow:
        wrong = [contrast(image, picture) for picture in pictures]
        planes = jnp.stack([*wrong, likeness(image, focus.colour)], axis=1)
    else:
        planes = 2 * jnp.concatenate([image, *pictures], axis=1) - 1
    return jax.lax.stop_gradient(planes)


def overview(config: StillConfig, planes: Planes, focus: Focus) -> Planes:
    """The part of the planes from which a box is chosen."""
    return crop(planes, focus.window(config), WINDOW_PIXELS) if config.narrow else planes


def glimpse(config: AttentionConfig, planes: Planes, box: Float[Array, "4"]) -> Planes:
    return jax.lax.stop_gradient(crop(planes, box, (config.patch_size,) * 2))


class FocusedEncoder(nn.Module):
    """A narrow model's planes have no colour, so its features end with the focus's."""

    config: StillConfig

    @nn.compact
    def __call__(self, planes: Planes, focus: Focus) -> Float[Array, " feature"]:
        features = Encoder(self.config)(planes)
        if not self.config.narrow:
            return features
        return jnp.concatenate([features, _COLOUR_GAIN * (2 * focus.colour - 1)])


class Reader(nn.Module):
    """One LSTM step on what the planes show."""

    config: StillConfig

    @nn.compact
    def __call__(self, memory: Memory, planes: Planes, focus: Focus) -> Memory:
        return lstm(self.config)(memory, FocusedEncoder(self.config)(planes, focus))


def box_prior(config: AttentionConfig) -> Gaussian:
    size = math.log(config.object_size / (1 - config.object_size))
    return Gaussian(jnp.array([size, size, 0.0, 0.0]), jnp.full(4, config.box_prior_std))


def as_box(config: AttentionConfig, latent: Float[Array, "4"]) -> Float[Array, "4"]:
    size = jnp.full(2, config.object_size) if config.fixed_size else jax.nn.sigmoid(latent[:2])
    return jnp.concatenate([size, jnp.tanh(latent[2:])])


class BoxHead(nn.Module):
    """Draws a box, and gives its KL. A narrow model places it relative to its window."""

    config: AttentionConfig

    @nn.compact
    def __call__(
        self, features: Float[Array, " feature"], focus: Focus, noise: Float[Array, "4"]
    ) -> tuple[Float[Array, "4"], Float[Array, ""]]:
        config, prior = self.config, box_prior(self.config)
        start = (0.0,) * 4 + (-6.0,) * 4 if config.narrow else None
        mean, std = gaussian_from(Head(config, config.widths(1, 1), 8, start)(features))
        if config.narrow:
            centre = focus.centre + config.object_size / 2 * mean[2:]
            position = jnp.arctanh(jnp.clip(centre, -_FURTHEST_CENTRE, _FURTHEST_CENTRE))
            mean = jnp.concatenate([mean[:2] / 4, position])
        belief = Gaussian(prior.mean + mean, std)
        kl = belief.kl(prior)[2 if config.fixed_size else 0 :]
        return as_box(config, belief.sample(noise)), kl.sum()
