"""Brings the prior memory into line with an edited scene.

That memory has already taken in where each object stands and what it is about to hit, so left
alone it would play out part of the old scene. Starting it afresh would lose the velocity.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from gswm_jax.layers import Memory
from gswm_jax.models.gswm import GSWM, Objects
from gswm_jax.models.gswm.objects import take
from gswm_jax.models.gswm.sequences import Variables, bound, planar_backgrounds
from gswm_jax.trained.streams import Stream

_REPLAYED_FRAMES = 5


def revised_memory(
    network: GSWM,
    variables: Variables,
    stream: Stream,
    edited: Objects,
    origin: Int[Array, " object"],
) -> Memory:
    """Adds the difference that the edit makes to a replay of the last frames.

    In a replay every object has come in a straight line. `origin` gives, for each edited object,
    the stream's object that it comes from.
    """
    background = planar_backgrounds(network, variables, stream.context)
    remember = bound(network, variables, "remember_in_prior")
    blank = bound(network, variables, "prior_memory.initial")(network.config.slots)

    def replay(objects: Objects) -> Memory:
        def step(memory: Memory, ago: Array) -> tuple[Memory, None]:
            then = objects.replace(where=objects.where.at[:, 2:].add(-ago * objects.motion))
            return remember(then, memory, background), None

        return jax.lax.scan(step, blank, jnp.arange(_REPLAYED_FRAMES)[::-1])[0]

    slots = stream.state.slots
    replays = jax.vmap(replay)(jax.tree.map(lambda *both: jnp.stack(both), slots.objects, edited))
    return jax.tree.map(
        lambda kept, both: take(kept, origin) + (both[1] - take(both[0], origin)),
        slots.memories.prior,
        replays,
    )
