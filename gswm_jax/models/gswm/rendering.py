"""Rendering: pasting the objects' glimpses over the background. Pictures are planar."""

import flax.struct
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from gswm_jax import geometry
from gswm_jax.models.gswm.objects import Objects
from gswm_jax.short_axes import repeat_along


@flax.struct.dataclass
class Picture:
    """A frame and its parts. Under `jit`, the parts that are not read cost nothing."""

    frame: Float[Array, "... height 3 width"]
    background: Float[Array, "... height 3 width"]
    colour: Float[Array, "... object height 3 width"]  # of each object alone, times its alpha
    alpha: Float[Array, "... object height 1 width"]
    share: Float[Array, "... object height 1 width"]  # of each pixel that an object holds

    def segmentation(self) -> Int[Array, "... height width"]:
        """The index + 1 of the object that holds most of a pixel, or 0 for the background."""
        share = self.share[..., 0, :]
        return jnp.where(share.sum(axis=-3) > 0.5, share.argmax(axis=-3) + 1, 0)


def compose(
    objects: Objects,
    glimpses: Float[Array, "object side side 4"],
    background: Float[Array, "height 3 width"],
) -> Picture:
    size = background.shape[0], background.shape[2]
    colour, alpha = jnp.split(geometry.to_planar(glimpses), [3], axis=2)
    alpha *= objects.presence[:, None, None, None]
    layers = jnp.concatenate([_on_rgb(alpha) * colour, alpha], axis=2)
    nearness = jax.nn.sigmoid(-objects.depth)[:, None, None, None]

    weighted, total = geometry.paste_weighted(nearness * alpha, layers, objects.where, size)
    scale = 1 / (total + 1e-5)
    foreground, mask = jnp.split(weighted, [3], axis=1)
    frame = foreground * _on_rgb(scale) + _on_rgb(1 - mask * scale) * background

    pasted = jax.vmap(lambda layer, box: geometry.paste(layer, box, size))(layers, objects.where)
    colour, alpha = jnp.split(pasted, [3], axis=2)
    return Picture(frame, background, colour, alpha, share=nearness * alpha**2 * scale)


def _on_rgb(plane: Float[Array, "*rows 1 width"]) -> Float[Array, "*rows 3 width"]:
    return repeat_along(plane, -2, 3)
