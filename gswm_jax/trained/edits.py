"""What-if edits of a stream's objects, as pure functions. Positions are in the input's pixels."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from gswm_jax.errors import InputError
from gswm_jax.geometry import pixels_per_unit
from gswm_jax.models.gswm import GSWM, Objects
from gswm_jax.models.gswm.objects import Memories, Slots, take
from gswm_jax.models.gswm.sequences import Variables
from gswm_jax.presence import is_present
from gswm_jax.trained.recollection import revised_memory
from gswm_jax.trained.streams import Stream, compiled

Slot = Int[Array, ""]
Point = Float[Array, "2"]  # x, y


@compiled
def move(network: GSWM, variables: Variables, stream: Stream, slot: Slot, to: Point) -> Stream:
    objects = stream.state.slots.objects
    return _edited(network, variables, stream, _placed(objects, objects.slot == slot, to, stream))


@compiled
def remove(network: GSWM, variables: Variables, stream: Stream, slot: Slot) -> Stream:
    objects = stream.state.slots.objects
    presence = jnp.where(objects.slot == slot, 0, objects.presence)
    return _edited(network, variables, stream, objects.replace(presence=presence))


@compiled
def duplicate(network: GSWM, variables: Variables, stream: Stream, slot: Slot, to: Point) -> Stream:
    """Copies an object into the emptiest slot. With no empty one, nothing changes."""
    state = stream.state
    old, order = state.slots.objects, jnp.arange(network.config.slots)
    is_copy = (order == old.presence.argmin()) & ~is_present(old.presence)
    origin = jnp.where(is_copy, (old.slot == slot).argmax(), order)
    # Discovery draws its ids from the frame count, so skipping a count frees one for good.
    ids = jnp.where(is_copy, state.frame * network.config.cells, old.id)
    stream = stream._replace(state=state.replace(frame=state.frame + 1))
    copied = _placed(take(old, origin).replace(id=ids, slot=old.slot), is_copy, to, stream)
    return _edited(network, variables, stream, copied, origin)


@compiled
def swap_appearance(
    network: GSWM, variables: Variables, stream: Stream, slot: Slot, other: Slot
) -> Stream:
    objects = stream.state.slots.objects
    own = objects.slot
    donor = jnp.select([own == slot, own == other], [other, slot], own)
    what = objects.what[jnp.argsort(own)[donor]]
    return _edited(network, variables, stream, objects.replace(what=what))


def _placed(objects: Objects, chosen: Array, to: Point, stream: Stream) -> Objects:
    position = to / pixels_per_unit(stream.settings.input_size) - 1
    where = objects.where.at[:, 2:].set(position)
    return objects.replace(where=jnp.where(chosen[:, None], where, objects.where))


def _edited(
    network: GSWM,
    variables: Variables,
    stream: Stream,
    objects: Objects,
    origin: Int[Array, " object"] | None = None,
) -> Stream:
    """The stream with these objects, each with the memories of its `origin`, or its own."""
    origin = jnp.arange(network.config.slots) if origin is None else origin
    memories = Memories(
        posterior=take(stream.state.slots.memories.posterior, origin),
        prior=revised_memory(network, variables, stream, objects, origin),
    )
    return stream._replace(state=stream.state.replace(slots=Slots(objects, memories)))


def require_object(stream: Stream, slot: Int[Array, "*batch"]) -> None:
    """Refuses an empty slot. Values that are being traced cannot be checked."""
    objects = stream.state.slots.objects
    if _is_traced(objects.presence, objects.slot, slot):
        return
    slots, wanted = np.asarray(objects.slot), np.asarray(slot)
    present = is_present(np.asarray(objects.presence))
    for at in np.ndindex(stream.batch_shape):
        taken = sorted(slots[at][present[at]].tolist())
        if wanted[at] not in taken:
            place = f" of example {at[-1]}" if at else ""
            raise InputError(f"Slot {wanted[at]}{place} holds no object; those that do: {taken}.")


def require_empty_slot(stream: Stream) -> None:
    presence = stream.state.slots.objects.presence
    if not _is_traced(presence) and is_present(np.asarray(presence)).all(axis=-1).any():
        raise InputError(f"All {presence.shape[-1]} slots hold an object; remove one first.")


def _is_traced(*arrays: Array) -> bool:
    return any(isinstance(array, jax.core.Tracer) for array in arrays)
