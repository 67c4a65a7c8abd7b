"""Reads a known object's looks again in each frame. Imagining holds them as last seen."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.layers import MLP
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.objects import Objects
from gswm_jax.models.gswm.propagation import glimpses

_FIRST_GATE = -2.0  # a logit: at first an object mostly stays as it was found
_SMALLEST_SIZE = 1e-3  # guards the empty boxes of unused slots


class SecondLook(nn.Module):
    """Moves depth, size and appearance part of the way to a new reading, so none can drift."""

    config: GSWMConfig
    encoder_class: type[nn.Module]

    @nn.compact
    def __call__(
        self,
        objects: Objects,
        drawn: Float[Array, "object side side 4"],
        frame: Float[Array, "height 3 width"],
    ) -> tuple[Objects, Float[Array, ""]]:
        """Also returns how far the results lie from discovery's prior, in nats."""
        config = self.config
        size_prior = config.size_logits(config.size_prior.end)
        seen = glimpses(config, frame, jax.lax.stop_gradient(objects), 0.0)
        colour, alpha = jnp.split(jax.lax.stop_gradient(drawn), [3], axis=-1)
        views = jnp.concatenate([seen, 4 * alpha * (seen - colour)], axis=-1)
        encoding = self.encoder_class(config, name="encoder")(views)

        size = jnp.clip(objects.size, _SMALLEST_SIZE, 1 - _SMALLEST_SIZE)
        size = jax.scipy.special.logit(size) - size_prior
        old = jnp.concatenate([objects.depth[:, None], size, objects.what], axis=-1)
        start = (0.0,) * old.shape[-1] + (_FIRST_GATE,) * old.shape[-1]
        read = MLP(config.hidden_size, len(start), config.dtype, start, name="mlp")
        inputs = jnp.concatenate([encoding, old, objects.position], axis=-1)
        reading, gates = jnp.split(read(inputs), 2, axis=-1)
        depth, size, what = jnp.split(old + nn.sigmoid(gates) * (reading - old), [1, 3], axis=-1)

        distances = jnp.concatenate([depth, size / config.size_prior_std, what], axis=-1)
        where = objects.where.at[:, :2].set(nn.sigmoid(size_prior + size))
        revised = objects.replace(depth=depth[:, 0], where=where, what=what)
        return revised, objects.presence @ (distances**2).sum(axis=-1) / 2
