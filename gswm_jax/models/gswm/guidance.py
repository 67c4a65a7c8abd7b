"""Two label-free objectives that part objects from a background, which the bound often fails to.

Under the bound the background learns a blur of the objects, and untrained objects cost more than
they explain, so that their presence dies before they have learned anything.
"""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from gswm_jax import geometry
from gswm_jax.models.gswm import sequences
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.losses import Terms, background_alone
from gswm_jax.models.gswm.model import GSWM
from gswm_jax.models.gswm.noise import Noise
from gswm_jax.models.gswm.sequences import Variables, Video

_GUIDE_WEIGHT = 100.0  # nats a cell, which outweighs what an object costs in KL
_FAINTEST_BLOB = 0.15  # the share of an object's area that must stand out


def median_background(
    model: GSWM, variables: Variables, video: Video, noise: Noise, step: Int[Array, ""]
) -> Terms:
    """Fits the background by absolute error, which ignores what covers a pixel only at times."""
    drawn, kl = background_alone(model, variables, video, noise)
    error = jnp.abs(drawn - video).sum(axis=(2, 3, 4)) / model.config.sigma(step)
    return {"kl_context": kl, "absolute_error": error}


def blobs(
    config: GSWMConfig, difference: Float[Array, "height width 3"], step: Int[Array, ""]
) -> tuple[Bool[Array, " cell"], Float[Array, "cell 2"]]:
    """Whether an object-sized blob of a difference picture peaks in each cell, and where."""
    (height, width), (rows, columns) = config.frame_size, config.grid
    side = height * jax.nn.sigmoid(config.size_prior(step))

    def blur(pixels: int) -> Array:
        distance = (jnp.arange(pixels)[:, None] - jnp.arange(pixels)) / (0.3 * side)
        return jnp.exp(-0.5 * distance**2) / (0.3 * side * jnp.sqrt(2 * jnp.pi))

    energy = (difference**2).sum(axis=-1) / (2 * config.sigma(step)) ** 2
    density = blur(height) @ jnp.minimum(energy**2, 1) @ blur(width)
    near = jax.lax.reduce_window(density, -jnp.inf, jax.lax.max, (3, 3), (1, 1), "SAME")
    strength = jnp.where(density >= near, density, 0).ravel()

    points = geometry.cell_centres((height, width))
    column, row = ((points + 1) / 2 * jnp.array([columns, rows])).astype(int).T
    by_cell = jnp.where(row * columns + column == jnp.arange(config.cells)[:, None], strength, 0)
    return by_cell.max(axis=1) > _FAINTEST_BLOB, points[by_cell.argmax(axis=1)]


def discovery_guide(
    model: GSWM, variables: Variables, video: Video, backgrounds: Video, step: Int[Array, ""]
) -> Terms:
    """Pulls the first frame's candidates towards whatever the background fails to explain."""
    config, frames, backgrounds = (
        model.config,
        video[:, 0],
        jax.lax.stop_gradient(backgrounds[:, 0]),
    )
    found, centres = jax.vmap(lambda d: blobs(config, d, step))(frames - backgrounds)
    encode = sequences.bound(model, variables, "image_encoder")
    features = encode(frames, backgrounds if config.background else None, False)
    features = features.reshape(len(frames), config.cells, -1).astype(jnp.float32)
    logits, boxes = jax.vmap(sequences.bound(model, variables, "discovery.propose"))(features)
    miss = jnp.abs(boxes[..., 2:] - centres) * jnp.array(config.grid[::-1])
    errors = optax.sigmoid_binary_cross_entropy(logits, found) + found * miss.sum(axis=-1)
    return {"guide": _GUIDE_WEIGHT * errors.sum(axis=1, keepdims=True)}
