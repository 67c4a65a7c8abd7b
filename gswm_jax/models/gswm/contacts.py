"""An interaction that rehearses the next step, with objects as ellipses that may bounce.

Who bounces off whom, how hard, at what distance and from what velocity are all learned. What is
built in is the form of a bounce, and the order of several within a step.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from gswm_jax.layers import MLP, Dense
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.interaction import actor_features
from gswm_jax.models.gswm.objects import Actors

Vectors = Float[Array, "2 object"]

_SUBSTEPS = 4
_KINDS = 4
_GAIN = 4.0  # lets the few parameters of a rehearsal keep up with the layers that read it


class ContactInteraction(nn.Module):
    """Runs no network on pairs, so it stays cheap in a crowd."""

    config: GSWMConfig

    @nn.compact
    def __call__(
        self, actors: Actors, others: Actors, is_self: Bool[Array, "object other"]
    ) -> Float[Array, "object embedding"]:
        config = self.config
        outcome = _GAIN * (is_self.astype(jnp.float32) @ self._outcome(others))
        features = jnp.concatenate([actor_features(config, actors), outcome], axis=-1)
        alone = MLP(config.hidden_size, config.embedding_size, config.dtype, name="alone")
        output = Dense(config.embedding_size, config.dtype, False, name="output")
        return alone(features) + output(outcome)

    def _outcome(self, actors: Actors) -> Float[Array, "object 4"]:
        """How the next move would differ from the last one, and the velocity after it from that."""
        objects, unit = actors.objects, self.config.position_step / 4
        # After a bounce in mid-step the last move is not the velocity; the memory knows the rest.
        rest = Dense(2, start=(0.0, 0.0), name="velocity")(actors.hidden)
        velocity = objects.motion + _GAIN * unit * rest

        # A box need not end where its object does.
        extent, walls, others = self.param("rules", nn.initializers.zeros, (3,))
        radius = jnp.exp(extent) * jnp.abs(objects.size) + 1e-3
        kind = Dense(_KINDS, name="kind")(objects.what)
        firmness = nn.sigmoid(_GAIN * (kind @ kind.T + _GAIN * others)) * objects.presence
        move, after = rehearse(
            objects.position, velocity, radius, firmness, nn.sigmoid(_GAIN**2 * walls)
        )
        return jnp.concatenate([move - objects.motion, after - move], axis=-1) / unit


def rehearse(
    position: Float[Array, "object 2"],
    velocity: Float[Array, "object 2"],
    radius: Float[Array, "object 2"],
    firmness: Float[Array, "object other"],
    wall_firmness: Float[Array, ""],
) -> tuple[Float[Array, "object 2"], Float[Array, "object 2"]]:
    """Each object's move and its velocity after. Firmness runs from 0 (passes) to 1 (elastic)."""

    def substep(state: tuple[Vectors, Vectors], _: None) -> tuple[tuple[Vectors, Vectors], None]:
        place, speed = state
        shift, kick = _off_each_other(place, speed, radius.T, firmness)
        return _off_walls(place + speed + shift, speed + kick, radius.T, wall_firmness), None

    (end, speed), _ = jax.lax.scan(substep, (position.T, velocity.T / _SUBSTEPS), length=_SUBSTEPS)
    return end.T - position, _SUBSTEPS * speed.T


def _off_each_other(
    position: Vectors, speed: Vectors, radius: Vectors, firmness: Float[Array, "object other"]
) -> tuple[Vectors, Vectors]:
    """What contacts within one substep add to each position and speed."""

    def dot(first: Array, second: Array) -> Array:
        return first[0] * second[0] + first[1] * second[1]

    reach = radius[:, :, None] + radius[:, None]
    offset = (position[:, :, None] - position[:, None]) / reach
    move = (speed[:, :, None] - speed[:, None]) / reach
    now, then = (jnp.sqrt(dot(x, x) + 1e-6) for x in (offset, offset + move))
    after_contact = jnp.clip((1 - then) / jnp.maximum(now - then, 1e-3), 0, 1)
    normal = offset + (1 - after_contact) * move
    closing = jnp.minimum(dot(move, normal), 0) / (dot(normal, normal) + 1e-3)
    kicks = jnp.where(then < 1, -firmness * closing, 0) * normal * reach
    return (after_contact * kicks).sum(axis=-1), kicks.sum(axis=-1)


def _off_walls(
    position: Vectors, speed: Vectors, radius: Vectors, firmness: Float[Array, ""]
) -> tuple[Vectors, Vectors]:
    beyond = jnp.minimum(jnp.abs(position) + radius - 1, jnp.abs(speed))
    bounce = jnp.where((beyond > 0) & (position * speed > 0), 2 * firmness, 0)
    return position - bounce * beyond * jnp.sign(position), speed - bounce * speed
