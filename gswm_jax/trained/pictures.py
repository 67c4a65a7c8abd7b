"""Renders snapshots."""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Shaped

from gswm_jax.errors import choose
from gswm_jax.geometry import from_planar
from gswm_jax.models.gswm import GSWM, Objects, Scene, sequences
from gswm_jax.models.gswm.rendering import Picture
from gswm_jax.models.gswm.sequences import Variables
from gswm_jax.trained.chunks import in_chunks
from gswm_jax.trained.snapshots import Snapshot

_PARTS: dict[str, Callable[[Picture], Array]] = {
    # Overlapping objects can add up to a little more than 1.
    "frames": lambda picture: from_planar(picture.frame).clip(0, 1),
    "segmentation": Picture.segmentation,
    "background": lambda picture: from_planar(picture.background),
    "layers": lambda picture: from_planar(jnp.concatenate([picture.colour, picture.alpha], -2)),
}


@functools.partial(jax.jit, static_argnums=(0, 3))
def draw(network: GSWM, variables: Variables, snapshots: Snapshot, part: str) -> Array:
    """One of frames, segmentation, background and layers, for any leading axes."""
    objects = Objects(
        presence=snapshots.presence,
        depth=snapshots.depth,
        where=snapshots.where,
        what=snapshots.appearance,
        # The rest does not show in a picture.
        state=snapshots.appearance[..., :0],
        motion=snapshots.velocity,
        id=snapshots.ids,
        slot=snapshots.ids,
    )
    pick = choose(_PARTS, part, "picture")
    return pick(sequences.render(network, variables, Scene(objects, snapshots.context)))


def draw_in_chunks(
    network: GSWM, variables: Variables, snapshots: Snapshot, part: str
) -> Shaped[np.ndarray, "..."]:
    """`draw` for NumPy arrays of any length."""
    return in_chunks(
        lambda chosen: draw(network, variables, chosen, part),
        snapshots,
        snapshots.frame_number.shape,
        network.config.slots * math.prod(network.config.frame_size),
        f"The {part}",
        "read some at a time with `during`",
    )
