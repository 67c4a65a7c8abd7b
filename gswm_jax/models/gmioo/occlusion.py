"""Flat layers, front to back, over a flat background."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.geometry import Picture, paste
from gswm_jax.models.gmioo.config import GMIOOConfig


def place(
    config: GMIOOConfig, patch: Float[Array, "side side"], box: Float[Array, "4"]
) -> Float[Array, "height width"]:
    shape = paste(patch[:, None], box, config.frame_size)[:, 0]
    if config.sharpness == 1:
        return shape
    # Pasting between pixels blurs every edge, which can cost more than missing a hidden object.
    on, off = shape**config.sharpness, (1 - shape) ** config.sharpness
    return on / (on + off)


def over(
    opacity: Float[Array, "height width"],
    colour: Float[Array, " channel"],
    behind: Float[Array, "#height channel #width"],
) -> Picture:
    return behind + opacity[:, None] * (colour[:, None] - behind)


def visibility(
    opacities: Float[Array, "slot height width"],
) -> tuple[Float[Array, "slot height width"], Float[Array, "height width"]]:
    """The paper's gamma: each layer's share of each pixel, and the background's."""

    def pass_through(light: Array, opacity: Array) -> tuple[Array, Array]:
        return light * (1 - opacity), light * opacity

    left, shares = jax.lax.scan(pass_through, jnp.ones(opacities.shape[1:]), opacities)
    return shares, left


def compose(
    opacities: Float[Array, "slot height width"],
    colours: Float[Array, "slot channel"],
    background: Float[Array, " channel"],
) -> tuple[Picture, Float[Array, "slot height channel width"]]:
    """The whole picture, and for each layer the picture of those behind it."""

    def add(behind: Array, layer: tuple[Array, Array]) -> tuple[Array, Array]:
        return over(*layer, behind), behind

    _, height, width = opacities.shape
    empty = jnp.broadcast_to(background[:, None], (height, len(background), width))
    return jax.lax.scan(add, empty, (opacities, colours), reverse=True)


def squared_errors(
    image: Picture,
    opacities: Float[Array, "slot height width"],
    colours: Float[Array, "slot channel"],
    background: Float[Array, " channel"],
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """The error of the blended picture, and each layer's own error weighted by its visibility.

    Both are quadratic in the colours, so a few inner products of the visibilities and the image
    give them, and neither pass makes a picture.
    """
    shares = visibility(opacities)[0].reshape(len(opacities), -1)
    target = jnp.moveaxis(image - background[:, None], 1, 0).reshape(len(background), -1)
    tints = colours - background
    products = shares @ jnp.concatenate([target, shares]).T
    seen, overlaps = jnp.split(products, [len(background)], axis=1)
    shared = (target**2).sum() - 2 * (tints * seen).sum()
    blended = (overlaps * (tints @ tints.T)).sum()
    return shared + blended, shared + shares.sum(axis=1) @ (tints**2).sum(axis=1)
