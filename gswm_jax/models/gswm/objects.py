"""What G-SWM knows of a scene. Shapes are for one frame; batch and time axes lead them."""

from typing import TypeVar

import flax.struct
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from gswm_jax.layers import Memory
from gswm_jax.models.gswm.config import GSWMConfig

Tree = TypeVar("Tree")


class Objects(flax.struct.PyTreeNode):
    presence: Float[Array, "... object"]  # 0 to 1
    depth: Float[Array, "... object"]  # lower is nearer
    where: Float[Array, "... object 4"]  # a box, as in `geometry`
    what: Float[Array, "... object what"]  # appearance
    state: Float[Array, "... object state"]  # the code that the last change was decoded from
    motion: Float[Array, "... object 2"]  # the last change of position; 0 when discovered
    id: Int[Array, "... object"]  # frame * cells + cell, where it was discovered
    slot: Int[Array, "... object"]  # its place in results, kept for life

    @classmethod
    def absent(cls, config: GSWMConfig, count: int) -> "Objects":
        return cls(
            presence=jnp.zeros(count),
            depth=jnp.zeros(count),
            where=jnp.zeros((count, 4)),
            what=jnp.zeros((count, config.what_size)),
            state=jnp.zeros((count, config.state_size)),
            motion=jnp.zeros((count, 2)),
            id=jnp.full(count, -1, jnp.int32),
            slot=jnp.arange(count, dtype=jnp.int32),
        )

    @property
    def size(self) -> Float[Array, "... object 2"]:
        return self.where[..., :2]

    @property
    def position(self) -> Float[Array, "... object 2"]:
        return self.where[..., 2:]

    def vector(self, with_position: bool = True) -> Float[Array, "... object z"]:
        """The paper's z: presence, depth, where, what and state."""
        where = self.where if with_position else self.size
        parts = [self.presence[..., None], self.depth[..., None], where, self.what, self.state]
        return jnp.concatenate(parts, axis=-1)

    def by_slot(self) -> "Objects":
        """Reorders them from the model's order, by presence, so that an object stays in place."""
        return take(self, jnp.argsort(self.slot, axis=-1))


def take(tree: Tree, index: Int[Array, "... chosen"]) -> Tree:
    """Picks objects from every array of a pytree; the object axis is `index`'s last."""

    def pick(array: Array) -> Array:
        expanded = index.reshape(index.shape + (1,) * (array.ndim - index.ndim))
        return jnp.take_along_axis(array, expanded, axis=index.ndim - 1, mode="clip")

    return jax.tree.map(pick, tree)


def split_attributes(
    attributes: Float[Array, "*batch attribute"],
) -> tuple[Float[Array, "*batch"], Float[Array, "*batch 4"], Float[Array, "*batch what"]]:
    """Depth, where and what, which the networks treat as one vector."""
    depth, where, what = jnp.split(attributes, [1, 5], axis=-1)
    return depth[..., 0], where, what


class Memories(flax.struct.PyTreeNode):
    posterior: Memory  # guides inference, which sees frames
    prior: Memory  # imagines


ContextState = Memories | Float[Array, "... context"]
"""A changing background's memories, or a still one's last code."""


class Slots(flax.struct.PyTreeNode):
    """The objects that go on to the next frame, each with its memories."""

    objects: Objects
    memories: Memories


class Percept(flax.struct.PyTreeNode):
    """A frame's objects once selected, but not yet remembered."""

    objects: Objects
    source: Int[Array, "... object"]  # index into the candidates followed by the propagated
    candidates: Objects
    propagated: Slots  # with the memories of the frame before


class State(flax.struct.PyTreeNode):
    """All that is carried from one frame to the next."""

    slots: Slots
    context: ContextState | None  # of the background, if the model has one
    frame: Int[Array, "..."]  # how many frames have passed


class Scene(flax.struct.PyTreeNode):
    """All that is needed to draw a frame."""

    objects: Objects
    context: Float[Array, "... context"] | None


class Actors(flax.struct.PyTreeNode):
    """Objects with one of their memories, as an interaction sees them."""

    objects: Objects
    hidden: Float[Array, "... object memory"]


Flag = bool | Bool[Array, ""]
"""A switch for the whole batch: fixed when tracing, or decided when running."""
