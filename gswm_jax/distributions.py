"""Gaussians and relaxed Bernoullis. Samplers take their noise, so zero noise gives the mean."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


class Gaussian(NamedTuple):
    mean: Float[Array, "..."]
    std: Float[Array, "..."]

    @classmethod
    def from_outputs(cls, outputs: Float[Array, "*batch outputs"]) -> "Gaussian":
        """Reads a network's outputs as means, then raw scales."""
        mean, raw_scale = jnp.split(outputs, 2, axis=-1)
        return cls(mean, jax.nn.softplus(raw_scale) + 1e-4)

    @classmethod
    def standard(cls) -> "Gaussian":
        return cls(jnp.zeros(()), jnp.ones(()))

    def sample(self, noise: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
        return self.mean + self.std * noise

    def log_density(self, value: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
        distance = (value - self.mean) / self.std
        return -0.5 * distance**2 - jnp.log(self.std) - 0.5 * math.log(2 * math.pi)

    def kl(self, prior: "Gaussian") -> Float[Array, "..."]:
        ratio = self.std / prior.std
        distance = (self.mean - prior.mean) / prior.std
        return 0.5 * (ratio**2 + distance**2 - 1) - jnp.log(ratio)


def relaxed_bernoulli(
    logit: Float[Array, "*shape"],
    logistic_noise: Float[Array, "*shape"],
    temperature: float | Float[Array, ""] = 1.0,
) -> Float[Array, "*shape"]:
    return jax.nn.sigmoid((logit + logistic_noise) / temperature)


def bernoulli_kl(logit: Float[Array, "*shape"], prior: float) -> Float[Array, "*shape"]:
    """KL to a fixed probability, from logits so that it stays finite where the sigmoid rounds."""
    on = jax.nn.sigmoid(logit) * (jax.nn.log_sigmoid(logit) - math.log(prior))
    off = jax.nn.sigmoid(-logit) * (jax.nn.log_sigmoid(-logit) - math.log1p(-prior))
    return on + off
