"""Two label-free objectives that part objects from a background, which the bound often fails to.

Under the bound the background learns a blur of the objects, and untrained objects cost more than
they explain, so that their presence dies before they have learned anything.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

from gswm_jax import geometry
from gswm_jax.models.gswm import sequences
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.losses import Bound, Terms, background_alone
from gswm_jax.models.gswm.model import GSWM
from gswm_jax.models.gswm.noise import Noise
from gswm_jax.models.gswm.sequences import Variables, Video

_GUIDE_WEIGHT = 100.0  # nats a cell, which outweighs what an object costs in KL
_FAINTEST_BLOB = 0.15  # the share of an object's area that must stand out
_NEARLY_BLACK = 1e-6
_CLOSE_ENOUGH = 0.02  # where the pull on a pixel begins to fade
_GRAY = 0.1  # the most by which a gray's channels differ
_DEEPEST_SHADOW = 0.35


def median_background(
    model: GSWM, variables: Variables, video: Video, noise: Noise, step: Int[Array, ""]
) -> Terms:
    """Fits the background by absolute error, which ignores what covers a pixel only at times."""
    drawn, kl = background_alone(model, variables, video, noise)
    if model.config.still_background:
        # It must fit a frame half a clip away, so nothing that moves is worth encoding.
        video = jnp.roll(video, video.shape[1] // 2, axis=1)
    error = absolute_error(drawn, video).sum(axis=(2, 3, 4)) / model.config.sigma(step)
    return {"kl_context": kl, "absolute_error": error}


def absolute_error(
    drawn: Float[Array, "*shape"], true: Float[Array, "*shape"]
) -> Float[Array, "*shape"]:
    """Its gradient pulls on a pixel's logit as hard at black or white as at gray.

    The true gradient vanishes there, and leaves specks stuck at the wrong end.
    """
    miss = jax.lax.stop_gradient(drawn - true)
    logit = jnp.log(drawn + _NEARLY_BLACK) - jnp.log(1 - drawn + _NEARLY_BLACK)
    pull = jnp.clip(miss / _CLOSE_ENOUGH, -1, 1) / 4
    return jnp.abs(miss) + pull * (logit - jax.lax.stop_gradient(logit))


def blobs(
    config: GSWMConfig, difference: Float[Array, "height width 3"], step: Int[Array, ""]
) -> tuple[Bool[Array, " cell"], Float[Array, "cell 2"]]:
    """Whether an object-sized blob of a difference picture peaks in each cell, and where."""
    height, width = config.frame_size
    side = height * jax.nn.sigmoid(config.size_prior(step))

    def blur(pixels: int) -> Array:
        distance = (jnp.arange(pixels)[:, None] - jnp.arange(pixels)) / (0.3 * side)
        return jnp.exp(-0.5 * distance**2) / (0.3 * side * jnp.sqrt(2 * jnp.pi))

    energy = (difference**2).sum(axis=-1) / (2 * config.sigma(step)) ** 2
    layers = jnp.minimum(energy**2, 1)[None]
    if config.colour_tolerance:
        # A blob for each hue, so that an object which peeps out behind another has its own.
        layers = layers * (_hue(difference) == jnp.arange(1, 8)[:, None, None])
    density = blur(height) @ layers @ blur(width)
    padded = jnp.pad(density, ((0, 0), (1, 1), (1, 1)))
    near = [padded[:, y : y + height, x : x + width] for y in range(3) for x in range(3)]
    peaks = jnp.where(density >= functools.reduce(jnp.maximum, near), density, 0)
    strength = functools.reduce(jnp.maximum, peaks).ravel()

    pixels = _pixels_by_cell(config)
    by_cell = strength[pixels]
    peak = jnp.take_along_axis(pixels, by_cell.argmax(axis=1, keepdims=True), axis=1)[:, 0]
    return by_cell.max(axis=1) > _FAINTEST_BLOB, geometry.cell_centres((height, width))[peak]


def _hue(difference: Float[Array, "height width 3"]) -> Int[Array, "height width"]:
    """The channels that stand out, as bits. Gray has all three, and a shadow has none."""
    channels = jnp.unstack(difference, axis=-1)
    low, high = (functools.reduce(pick, channels) for pick in (jnp.minimum, jnp.maximum))
    bits = sum((channel > (low + high) / 2) * 2**bit for bit, channel in enumerate(channels))
    is_shadow = (high < 0) & (low > -_DEEPEST_SHADOW)
    return jnp.where(high - low > _GRAY, bits, jnp.where(is_shadow, 0, 7))


def _pixels_by_cell(config: GSWMConfig) -> Int[Array, "cell pixel"]:
    """The pixels whose centres lie in each cell. A smaller cell repeats its last row or column."""

    def along(side: int, cells: int) -> np.ndarray:
        edges = np.ceil(np.arange(cells + 1) * side / cells - 0.5).astype(int)
        return np.minimum(edges[:-1, None] + np.arange(np.diff(edges).max()), edges[1:, None] - 1)

    rows, columns = map(along, config.frame_size, config.grid)
    pixels = rows[:, None, :, None] * config.frame_size[1] + columns[:, None]
    return jnp.asarray(pixels.reshape(config.cells, -1))


def discovery_guide(
    model: GSWM, variables: Variables, video: Video, bound: Bound, step: Int[Array, ""]
) -> Terms:
    """Pulls the first frame's candidates towards whatever the background fails to explain."""
    config, features = model.config, bound.features[:, 0]
    backgrounds = jax.lax.stop_gradient(geometry.from_planar(bound.picture.background[:, 0]))
    found, centres = jax.vmap(lambda d: blobs(config, d, step))(video[:, 0] - backgrounds)
    logits, boxes = jax.vmap(sequences.bound(model, variables, "discovery.propose"))(features)
    miss = jnp.abs(boxes[..., 2:] - centres) * jnp.array(config.grid[::-1])
    errors = optax.sigmoid_binary_cross_entropy(logits, found) + found * miss.sum(axis=-1)
    return {"guide": _GUIDE_WEIGHT * errors.sum(axis=1, keepdims=True)}
