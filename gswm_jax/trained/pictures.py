"""Renders snapshots in chunks of one size, so that memory is bounded and no length compiles."""

import functools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Shaped

from gswm_jax.errors import InputError, choose
from gswm_jax.geometry import from_planar
from gswm_jax.models.gswm import GSWM, Objects, Scene, sequences
from gswm_jax.models.gswm.rendering import Picture
from gswm_jax.models.gswm.sequences import Variables
from gswm_jax.trained.snapshots import Snapshot

MAX_RESULT_BYTES = 16 * 2**30
_MOST_FRAMES_A_CHUNK = 32
_MOST_LAYER_PIXELS_A_CHUNK = 2**22

_PARTS: dict[str, Callable[[Picture], Array]] = {
    # Overlapping objects can add up to a little more than 1.
    "frames": lambda picture: from_planar(picture.frame).clip(0, 1),
    "segmentation": Picture.segmentation,
    "background": lambda picture: from_planar(picture.background),
    "layers": lambda picture: from_planar(jnp.concatenate([picture.colour, picture.alpha], -2)),
}


def require_room(size: int, what: str, advice: str) -> None:
    if size > MAX_RESULT_BYTES:
        raise InputError(
            f"{what} would take {size / 2**30:,.0f} GiB, and the limit is"
            f" {MAX_RESULT_BYTES // 2**30}; {advice}."
        )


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
    config, leading = network.config, snapshots.frame_number.shape
    count, layer_pixels = math.prod(leading), config.slots * math.prod(config.frame_size)
    chunk = int(np.clip(_MOST_LAYER_PIXELS_A_CHUNK // layer_pixels, 1, _MOST_FRAMES_A_CHUNK))

    def draw_from(first: int) -> np.ndarray:
        rows = np.unravel_index(np.arange(first, first + chunk).clip(max=count - 1), leading)
        chosen = jax.tree.map(lambda array: array[rows], snapshots)
        return np.asarray(draw(network, variables, chosen, part))[: count - first]

    opening = draw_from(0)
    require_room(count * opening[0].nbytes, f"The {part}", "read some at a time with `during`")
    pictures = np.empty((count, *opening.shape[1:]), opening.dtype)
    pictures[:chunk] = opening

    def fill(first: int) -> None:
        pictures[first : first + chunk] = draw_from(first)

    # While one chunk is copied, or keeps only one core busy, another is drawn.
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fill, range(chunk, count, chunk)))
    return pictures.reshape(*leading, *opening.shape[1:])
