"""Distributions over an object's latents, and how they are read from a network's outputs."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.distributions import Gaussian
from gswm_jax.layers import MLP
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.objects import split_attributes

# Where outputs begin under `calm_start`.
NARROW_RAW_SCALE = -3.0
SURVIVING_LOGIT = 8.0


class Belief(NamedTuple):
    """Either over the state, or over presence and the attributes."""

    gaussian: Gaussian
    presence_logit: Float[Array, "..."] | None = None

    @classmethod
    def over_attributes(cls, outputs: Float[Array, "*batch outputs"]) -> "Belief":
        """Reads a presence logit, then the means and raw scales of depth, where and what."""
        logit, rest = jnp.split(outputs, [1], axis=-1)
        return cls(Gaussian.from_outputs(rest), logit[..., 0])


def calm_gaussian(size: int) -> tuple[float, ...]:
    return (0.0,) * size + (NARROW_RAW_SCALE,) * size


class BeliefMLP(nn.Module):
    """The belief about an object's next step: its state or, without one, its changes."""

    config: GSWMConfig

    @nn.compact
    def __call__(self, features: Float[Array, "object features"]) -> Belief:
        config = self.config
        calm = calm_gaussian(config.state_size)
        if not config.state_size:
            calm = (SURVIVING_LOGIT, *calm_gaussian(config.attribute_size))
        start = calm if config.calm_start else None
        outputs = MLP(config.hidden_size, len(calm), config.dtype, start, name="mlp")(features)
        if config.state_size:
            return Belief(Gaussian.from_outputs(outputs))
        return Belief.over_attributes(outputs)


KLs = dict[str, Float[Array, "..."]]
"""One frame's divergences by name, summed over objects."""


def no_kls() -> KLs:
    return {name: jnp.zeros(()) for name in ("presence", "depth", "where", "what", "state")}


def attribute_kls(posterior: Gaussian, prior: Gaussian, presence: Float[Array, " object"]) -> KLs:
    depth, where, what = split_attributes(presence @ posterior.kl(prior))
    return {"depth": depth, "where": where.sum(), "what": what.sum()}
