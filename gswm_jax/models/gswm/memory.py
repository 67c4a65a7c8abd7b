"""An object's memory, which takes in the object, its company and its surroundings."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.layers import LSTM, Dense, Memory
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.interaction import scaled_motion
from gswm_jax.models.gswm.objects import Actors, Flag, Objects, Percept, Tree, take


def run_if(flag: Flag, module: nn.Module, function: Callable[..., Tree], otherwise: Tree) -> Tree:
    """`function(module)` if the flag is set, at no cost if it is not."""
    if isinstance(flag, bool):
        return function(module) if flag else otherwise
    return nn.cond(flag, function, lambda _: otherwise, module)


class ObjectMemory(nn.Module):
    config: GSWMConfig
    interaction_class: type[nn.Module]

    def setup(self) -> None:
        config = self.config
        self.interaction = self.interaction_class(config)
        self.embed = Dense(config.memory_size, config.dtype)
        self.lstm = LSTM(config.memory_size, config.dtype)

    def initial(self, count: int) -> Memory:
        return self.lstm.initial((count,))

    def __call__(
        self, objects: Objects, memory: Memory, environment: Float[Array, "object embedding"]
    ) -> Memory:
        """Remembers objects that interact with one another."""
        actors = Actors(objects, memory.hidden)
        company = self.interaction(actors, actors, jnp.eye(len(memory.hidden), dtype=bool))
        return self._write(objects, memory, company, environment)

    def remember_selected(
        self,
        percept: Percept,
        memory: Memory,
        environment: Float[Array, "object embedding"],
        discovered: Flag,
    ) -> Memory:
        """Remembers only the objects that selection kept, each in the company that it came from.

        `memory` is that of the propagated objects. Candidates start from the initial one.
        """
        cells, source = self.config.cells, percept.source
        fresh = self.initial(cells)
        kept = take(jax.tree.map(lambda *both: jnp.concatenate(both), fresh, memory), source)
        if self.config.select_first:
            return self(percept.objects, kept, environment)
        actors = Actors(percept.objects, kept.hidden)

        def among(module: ObjectMemory, objects: Objects, hidden: Array, first: int) -> Array:
            is_self = source[:, None] == first + jnp.arange(len(hidden))
            return module.interaction(actors, Actors(objects, hidden), is_self)

        company = among(self, percept.propagated.objects, memory.hidden, cells)
        new_company = run_if(
            discovered,
            self,
            lambda module: among(module, percept.candidates, fresh.hidden, 0),
            jnp.zeros_like(company),
        )
        company = jnp.where(source[:, None] < cells, new_company, company)
        return self._write(percept.objects, kept, company, environment)

    def _write(
        self, objects: Objects, memory: Memory, company: Array, environment: Array
    ) -> Memory:
        inputs = [objects.vector(), scaled_motion(self.config, objects), company, environment]
        return self.lstm(memory, self.embed(jnp.concatenate(inputs, axis=-1)))
