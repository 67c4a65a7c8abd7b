"""Interaction: what each object learns from the others."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from gswm_jax.layers import MLP, Dense, celu
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.objects import Actors, Objects


def scaled_motion(config: GSWMConfig, objects: Objects) -> Float[Array, "object motion"]:
    """Motion at about unit scale, or nothing where `motion_features` is off."""
    motion = objects.motion * (4 / config.position_step)
    return motion if config.motion_features else motion[:, :0]


def actor_features(
    config: GSWMConfig, actors: Actors, with_position: bool = True
) -> Float[Array, "object features"]:
    objects = actors.objects
    parts = [objects.vector(with_position), scaled_motion(config, objects), actors.hidden]
    return jnp.concatenate(parts, axis=-1)


def _pair_geometry(
    config: GSWMConfig, own: Objects, others: Objects
) -> Float[Array, "object other features"]:
    """What decides a collision, which an MLP is slow to work out from raw positions."""
    # Offsets are in touching distances; the constant guards the empty boxes of unused slots.
    reach = jnp.abs(own.size[:, None]) + jnp.abs(others.size) + 1e-2
    offset = (own.position[:, None] - others.position) / reach
    distance = jnp.sqrt((offset**2).sum(axis=-1, keepdims=True) + 1e-4)
    direction = offset / distance
    motion = scaled_motion(config, own)[:, None] - scaled_motion(config, others)
    closing = (motion * direction).sum(axis=-1, keepdims=True)
    gap = jnp.tanh(3 * (distance - 1))
    return 2 * jnp.concatenate([direction, gap, motion, closing, closing * direction], axis=-1)


class _PairLayers(nn.Module):
    """The hidden layers of an MLP on [own features, other's features at a relative position].

    The first layer is a term for each object plus a term for each other, so it costs K
    products and not K squared.
    """

    config: GSWMConfig

    @nn.compact
    def __call__(
        self,
        own: Float[Array, "object features"],
        others: Float[Array, "other fewer_features"],
        position: Float[Array, "object 2"],
        other_position: Float[Array, "other 2"],
        geometry: Float[Array, "object other geometry"] | None,
    ) -> Float[Array, "object other hidden"]:
        width, dtype, fan_in = self.config.hidden_size, self.config.dtype, 2 * own.shape[-1]
        offset = Dense(width, dtype, False, fan_in, name="offset")
        from_own = Dense(width, dtype, True, fan_in, name="own")(own) + offset(position)
        from_other = Dense(width, dtype, False, fan_in, name="other")(others)
        x = from_own[:, None] + (from_other - offset(other_position))
        if geometry is not None:
            x += Dense(width, dtype, False, name="geometry")(geometry)
        return celu(Dense(width, dtype, name="layer1")(celu(x)))


class PairwiseInteraction(nn.Module):
    """The paper's interaction: a term of the object's own plus a weighted sum over pairs."""

    config: GSWMConfig

    @nn.compact
    def __call__(
        self, actors: Actors, others: Actors, is_self: Bool[Array, "object other"]
    ) -> Float[Array, "object embedding"]:
        """`others` holds the actors themselves too, where `is_self` says."""
        config = self.config
        own = actor_features(config, actors)
        pairs = (
            own,
            actor_features(config, others, with_position=False),
            actors.objects.position,
            others.objects.position,
            _pair_geometry(config, actors.objects, others.objects)
            if config.motion_features
            else None,
        )
        logits = Dense(1, config.dtype, name="weight_output")(
            _PairLayers(config, name="weight")(*pairs)
        )
        weights = nn.softmax(logits[..., 0].astype(jnp.float32)) * others.objects.presence
        weights = jnp.where(is_self, 0, weights)
        weights /= weights.sum(axis=-1, keepdims=True) + 1e-4

        # The relation's last layer is linear, so it runs after the sum. Its bias is the
        # kernel's last row, as the weights need not add up to 1.
        summed = jnp.einsum("kj,kjh->kh", weights, _PairLayers(config, name="relation")(*pairs))
        summed = jnp.concatenate([summed, weights.sum(axis=-1, keepdims=True)], axis=-1)
        output = Dense(
            config.embedding_size, config.dtype, False, config.hidden_size, name="relation_output"
        )
        alone = MLP(config.hidden_size, config.embedding_size, config.dtype, name="alone")
        return alone(own) + output(summed)
