"""What a model reports of a frame: objects in their lifelong slots, in the input's pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from gswm_jax.geometry import pixels_per_unit
from gswm_jax.models.gswm.objects import Slots, take
from gswm_jax.presence import is_present


class Snapshot(NamedTuple):
    """A pytree. Shapes are for one frame; sample, batch and time axes lead them."""

    boxes: Float[Array, "... slot 4"]  # centre x, centre y, width, height
    presence: Float[Array, "... slot"]  # 0 to 1
    ids: Int[Array, "... slot"]
    depth: Float[Array, "... slot"]  # lower is nearer
    appearance: Float[Array, "... slot what"]
    velocity: Float[Array, "... slot 2"]  # pixels for each input frame
    features: Float[Array, "... slot feature"]  # the paper's z, motion and the prior memory
    frame_number: Int[Array, "..."]  # in the input, from 0
    where: Float[Array, "... slot 4"]  # the box in the model's own units, which it draws from
    context: Float[Array, "... context"] | None  # the background's code

    @property
    def present(self) -> Bool[Array, "... slot"]:
        """Which slots hold an object. The other arrays mean nothing elsewhere."""
        return is_present(self.presence)


def take_snapshot(
    slots: Slots,
    context: Float[Array, " context"] | None,
    input_size: Int[Array, "2"],
    frame_number: Int[Array, ""],
    stride: Int[Array, ""],
) -> Snapshot:
    slots = take(slots, jnp.argsort(slots.objects.slot))
    objects, scale = slots.objects, pixels_per_unit(input_size)
    # The model does not clamp sizes; a negative one mirrors the object within the same box.
    boxes = [(objects.position + 1) * scale, 2 * jnp.abs(objects.size) * scale]
    features = [objects.vector(), objects.motion, slots.memories.prior.hidden]
    return Snapshot(
        boxes=jnp.concatenate(boxes, axis=-1),
        presence=objects.presence,
        ids=objects.id,
        depth=objects.depth,
        appearance=objects.what,
        velocity=objects.motion * scale / stride,
        features=jnp.concatenate(features, axis=-1),
        frame_number=frame_number,
        where=objects.where,
        context=context,
    )


def stack_on_host(snapshots: Sequence[Snapshot], axis: int) -> Snapshot:
    """With NumPy, because JAX would compile for each new length."""
    return jax.tree.map(lambda *arrays: np.stack(arrays, axis), *jax.device_get(snapshots))


def concatenate_on_host(snapshots: Sequence[Snapshot], axis: int) -> Snapshot:
    return jax.tree.map(lambda *arrays: np.concatenate(arrays, axis), *jax.device_get(snapshots))
