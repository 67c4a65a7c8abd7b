"""G-SWM's objectives. Each returns named terms for each example, whose sum is the loss."""

from typing import NamedTuple

import jax
from jaxtyping import Array, Bool, Float, Int

from gswm_jax import geometry
from gswm_jax.distributions import Gaussian
from gswm_jax.models.gswm import sequences
from gswm_jax.models.gswm.model import GSWM
from gswm_jax.models.gswm.noise import Noise
from gswm_jax.models.gswm.objects import Scene
from gswm_jax.models.gswm.rendering import Picture
from gswm_jax.models.gswm.sequences import Variables, Video

Terms = dict[str, Float[Array, "batch time"]]


class Bound(NamedTuple):
    terms: Terms
    scene: Scene
    picture: Picture
    batch_stats: Variables
    features: Float[Array, "batch time cell embedding"]  # the image encoder's


def _reconstruction(
    model: GSWM, drawn: Array, frames: Array, step: Int[Array, ""]
) -> Float[Array, "batch time"]:
    return -Gaussian(drawn, model.config.sigma(step)).log_density(frames).sum(axis=(2, 3, 4))


def evidence_bound(
    model: GSWM,
    variables: Variables,
    video: Video,
    noise: Noise,
    discover: Bool[Array, " time"],
    step: Int[Array, ""],
) -> Bound:
    """The paper's loss: the negative evidence lower bound."""
    scene, backgrounds, kls, statistics, features = sequences.infer(
        model, variables, video, noise, discover, step
    )
    # On a CPU, drawing each frame again in the backward pass saves keeping its layers.
    if model.config.remat or jax.default_backend() == "cpu":
        draw = jax.checkpoint(lambda frame: sequences.render(model, variables, *frame))
        by_time = sequences.swap_batch_and_time((scene, backgrounds))
        picture = sequences.swap_batch_and_time(jax.lax.map(draw, by_time))
    else:
        picture = sequences.render(model, variables, scene, backgrounds)
    terms = {f"kl_{name}": kl for name, kl in kls.items()}
    terms["reconstruction"] = _reconstruction(model, picture.frame, geometry.to_planar(video), step)
    return Bound(terms, scene, picture, statistics, features)


def background_alone(
    model: GSWM, variables: Variables, video: Video, noise: Noise
) -> tuple[Video, Float[Array, "batch time"]]:
    """Each frame's background and its KL, without running the objects."""
    memories = sequences.initial_state(model, variables, len(video)).context
    _, codes, kl = sequences.observe_context(model, variables, memories, video, noise)
    drawn = sequences.draw_backgrounds(model, variables, codes)
    assert drawn is not None
    return drawn, kl


def background_bound(
    model: GSWM, variables: Variables, video: Video, noise: Noise, step: Int[Array, ""]
) -> Terms:
    """The bound with the background as the whole frame."""
    drawn, kl = background_alone(model, variables, video, noise)
    return {"kl_context": kl, "reconstruction": _reconstruction(model, drawn, video, step)}
