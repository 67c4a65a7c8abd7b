"""Chooses what a scene holds and where, and draws it."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt8

from gswm_datasets.scenes.config import FRAME_SIZE, Variant
from gswm_datasets.scenes.sprites import SPRITE_SIDE, Sprites

_PLACEMENTS_A_ROUND = 4096


class Layout(NamedTuple):
    """Scenes without their pixels. Objects are listed from front to back."""

    sprite: Any  # int32 [..., object]; or, ready to draw, uint8 [..., object, side, side]
    corner: Any  # int32 [..., object, 2]: top row, left column
    colours: Any  # uint8 [..., object, channel]
    present: Any  # bool [..., object]
    background: Any  # uint8 [..., channel]

    def ready(self, sprites: Sprites, chosen: Any = slice(None)) -> "Layout":
        """Some scenes with their sprites' pixels, so that a device never holds all the digits."""
        part = Layout(*(field[chosen] for field in self))
        return part._replace(sprite=sprites.alphas[part.sprite])


def choose_layouts(
    variant: Variant, sprites: Sprites, objects: tuple[int, int], count: int, seed: list[int]
) -> Layout:
    """Scenes of from `objects[0]` to `objects[1]` objects."""
    # Unlike `Generator`, this is promised to give the same numbers in every version of NumPy.
    random, (fewest, most) = np.random.RandomState(seed), objects
    present = np.arange(most) < random.randint(fewest, most + 1, (count, 1))
    sprite = random.randint(len(sprites.alphas), size=(count, most))
    corner = _place(random, sprites.sizes[sprite], present, variant.placement == "separate")

    # A corner of the colour cube is three bits, and flipping some gives any other.
    background = random.randint(8 if variant.has_random_background else 1, size=count)
    flips = random.randint(1, 8, (count, 1 if variant.shares_colour else most))
    corners = background[:, None] ^ np.broadcast_to(
        flips | 7 * (variant.channels == 1), sprite.shape
    )

    def colour(bits: np.ndarray) -> np.ndarray:
        return (255 * (bits[..., None] >> np.arange(variant.channels) & 1)).astype(np.uint8)

    colours = colour(corners * present)
    return Layout(np.int32(sprite), np.int32(corner), colours, present, colour(background))


def _place(
    random: np.random.RandomState,
    sizes: Int[np.ndarray, "scene object 2"],
    present: Bool[np.ndarray, "scene object"],
    apart: bool,
) -> Int[np.ndarray, "scene object 2"]:
    """A scene with a clash is placed anew as a whole, which keeps all valid ones equally likely."""
    corners, waiting = np.zeros(sizes.shape, int), np.arange(len(sizes))
    first, second = np.triu_indices(sizes.shape[1], 1)
    while len(waiting):
        scenes = waiting.repeat(max(1, _PLACEMENTS_A_ROUND // len(waiting)) if apart else 1)
        low = random.randint(np.array(FRAME_SIZE) - sizes[scenes] + 1)
        high = low + sizes[scenes]
        meet = (low[:, first] < high[:, second]) & (low[:, second] < high[:, first])
        clash = apart & meet[..., 0] & meet[..., 1] & present[scenes][:, second]
        valid = np.flatnonzero(~clash.any(axis=1))
        placed, earliest = np.unique(scenes[valid], return_index=True)
        corners[placed] = low[valid[earliest]]
        waiting = np.setdiff1d(waiting, placed)
    return corners


@functools.partial(jax.jit, static_argnums=0)
def draw(
    variant: Variant, layouts: Layout
) -> tuple[UInt8[Array, "scene height width channel"], UInt8[Array, "scene object height width"]]:
    """The images, and each object's whole alpha."""

    def whole(sprite: Array, corner: Array, present: Array) -> Array:
        canvas = jnp.zeros(np.add(FRAME_SIZE, SPRITE_SIDE), jnp.uint8)
        canvas = jax.lax.dynamic_update_slice(canvas, sprite * present, corner)
        return canvas[: FRAME_SIZE[0], : FRAME_SIZE[1]]

    def one(layout: Layout) -> tuple[Array, Array]:
        alphas = jax.vmap(whole)(layout.sprite, layout.corner, layout.present)
        layers = alphas.max(axis=0, keepdims=True) if variant.shares_colour else alphas
        # Whole numbers, so that every device draws the same bytes. Unsigned ones divide quicker.
        image = layout.background.astype(jnp.uint32)[:, None, None]
        for index in reversed(range(len(layers))):
            alpha, colour = layers[index].astype(jnp.uint32), layout.colours[index, :, None, None]
            image = (alpha * colour + (255 - alpha) * image + 127) // 255
        return jnp.moveaxis(image.astype(jnp.uint8), 0, -1), alphas

    return jax.vmap(one)(layouts)
