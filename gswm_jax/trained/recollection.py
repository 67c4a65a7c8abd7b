"""Brings the prior memory into line with an edited scene."""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from gswm_jax import geometry
from gswm_jax.layers import Memory
from gswm_jax.models.gswm import GSWM, Objects
from gswm_jax.models.gswm.objects import Slots
from gswm_jax.models.gswm.sequences import Variables, bound, draw_backgrounds
from gswm_jax.trained.streams import Stream

FRAMES = 3


def revise_memory(
    network: GSWM, variables: Variables, stream: Stream, slots: Slots, edited: Objects
) -> Memory:
    background = draw_backgrounds(network, variables, stream.context)
    background = None if background is None else geometry.to_planar(background)
    remember = bound(network, variables, "remember_in_prior")
    blank = bound(network, variables, "prior_memory.initial")(network.config.slots)

    def recall(objects: Objects) -> Memory:
        def step(memory: Memory, ago: Array) -> tuple[Memory, None]:
            then = objects.replace(where=objects.where.at[:, 2:].add(-ago * objects.motion))
            return remember(then, memory, background), None

        return jax.lax.scan(step, blank, jnp.arange(FRAMES)[::-1])[0]

    return jax.tree.map(
        lambda m, a, b: m + (a - b), slots.memories.prior, recall(edited), recall(slots.objects)
    )
