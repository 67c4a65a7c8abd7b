"""Ends lost tracks, which short training clips give presence no chance to learn."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from gswm_jax import geometry
from gswm_jax.models.gswm.colours import alike, mean_colours
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.objects import Objects
from gswm_jax.models.gswm.propagation import glimpses
from gswm_jax.presence import is_present

_LEAST_IN_VIEW = 0.25  # the share of an object that must show for its fit to be judged
# A phantom can ride behind an object for ever. So presence is raised to this power in each hidden
# frame, which ends an unsure track within a few frames and a sure one after about 15.
_DOUBT = 1.5


def revised_presence(
    config: GSWMConfig,
    objects: Objects,
    drawn: Float[Array, "object side side 4"],
    frame: Float[Array, "height 3 width"],
    background: Float[Array, "height 3 width"] | None,
) -> Float[Array, " object"]:
    """Zero for the objects whose pictures are further from the frame than the background is."""
    background = jnp.zeros_like(frame) if background is None else background
    # What lies outside the frame is cropped as black, and is evidence of nothing.
    stacked = jnp.concatenate([frame, background, jnp.ones_like(frame[:, :1])], axis=1)
    seen, behind, inside = jnp.split(glimpses(config, stacked, objects, 0.0), [3, 6], axis=-1)
    colour, alpha = jnp.split(drawn, [3], axis=-1)

    def total(pixels: Array) -> Array:
        return pixels.reshape(len(pixels), -1).sum(axis=1)

    def misfit(weights: Array) -> Array:
        with_it, without_it = (total(weights * (seen - x) ** 2) for x in (inside * colour, behind))
        return ~(with_it < config.misfit_limit * without_it)

    presence, present = objects.presence, is_present(objects.presence)
    # A track that slips onto a lookalike fits the frame, so there the younger of the two goes.
    twins = geometry.overlap(objects.where, objects.where) > config.twin_overlap
    twins &= present & (objects.id < objects.id[:, None]) & (config.twin_overlap < 1)
    if not config.colour_tolerance:
        return jnp.where(twins.any(axis=1) | misfit(alpha), 0, presence)

    colours = mean_colours(drawn)
    is_alike = alike(config, colours, colours)
    in_view = alpha * ~_covered(config, objects, present & ~is_alike)[..., None]
    is_hidden = total(in_view) < _LEAST_IN_VIEW * total(alpha)
    presence **= jnp.where(is_hidden | ~present, _DOUBT, 1 / _DOUBT)
    return jnp.where((twins & is_alike).any(axis=1) | (misfit(in_view) & ~is_hidden), 0, presence)


def _covered(
    config: GSWMConfig, objects: Objects, by: Bool[Array, "object other"]
) -> Bool[Array, "object side side"]:
    """Which of a glimpse's pixels lie in the ellipse inside some other's box, at any depth."""
    centres = geometry.pixel_centres(config.glimpse_size)
    points = objects.position[..., None] + objects.size[..., None] * centres
    offsets = (points[:, None] - objects.position[..., None]) / objects.size[..., None]
    across, down = jnp.unstack(offsets**2, axis=2)
    return ((down[..., None] + across[..., None, :] < 1) & by[..., None, None]).any(axis=1)
