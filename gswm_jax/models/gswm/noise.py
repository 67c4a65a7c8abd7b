"""Every random number that G-SWM uses, as an input: zeros give means, recordings replay."""

import flax.struct
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Key

from gswm_jax.models.gswm.config import GSWMConfig


@flax.struct.dataclass
class ObjectNoise:
    presence: Float[Array, "... object"]  # logistic; the rest is standard normal
    attributes: Float[Array, "... object attribute"]  # depth, where, what
    state: Float[Array, "... object state"]


@flax.struct.dataclass
class Noise:
    """Leads with [batch, time]."""

    discovery: ObjectNoise  # by cell
    propagation: ObjectNoise  # by object, in the order that selection left them
    context: Float[Array, "... context"]


def _for_one_frame(config: GSWMConfig, key: Key[Array, ""]) -> Noise:
    presence_key, normal_key, context_key = jax.random.split(key, 3)
    count = config.cells + config.slots
    presence = jax.random.logistic(presence_key, (count,))
    normal = jax.random.normal(normal_key, (count, config.attribute_size + config.state_size))
    both = ObjectNoise(presence, *jnp.split(normal, [config.attribute_size], axis=-1))
    return Noise(
        discovery=jax.tree.map(lambda part: part[: config.cells], both),
        propagation=jax.tree.map(lambda part: part[config.cells :], both),
        context=jax.random.normal(context_key, (config.context_size,)),
    )


def draw_noise(
    config: GSWMConfig,
    keys: Key[Array, " batch"],
    frames: int,
    first_frame: int | Int[Array, "..."] = 0,
) -> Noise:
    """Noise that depends on an example's key and the frame number alone, not on the batch."""

    def for_example(key: Array, first: Array) -> Noise:
        frame_keys = jax.vmap(jax.random.fold_in, (None, 0))(key, first + jnp.arange(frames))
        return jax.vmap(lambda frame_key: _for_one_frame(config, frame_key))(frame_keys)

    return jax.vmap(for_example)(keys, jnp.broadcast_to(first_frame, keys.shape))


def zero_noise(config: GSWMConfig, batch: int, frames: int) -> Noise:
    """With this, every latent takes its mean."""
    shapes = jax.eval_shape(lambda: _for_one_frame(config, jax.random.key(0)))
    return jax.tree.map(lambda part: jnp.zeros((batch, frames, *part.shape)), shapes)


def draw_discovery_frames(
    config: GSWMConfig, key: Key[Array, ""], frames: int
) -> Bool[Array, " time"]:
    """Discovery dropout: one coin a frame for the whole batch. The first always discovers."""
    return (jax.random.uniform(key, (frames,)) >= config.discovery_dropout).at[0].set(True)
