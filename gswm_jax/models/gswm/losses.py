"""G-SWM's objectives. Each returns named terms for each example, whose sum is the loss."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from gswm_jax import geometry
from gswm_jax.distributions import Gaussian
from gswm_jax.layers import Memory
from gswm_jax.models.gswm import sequences
from gswm_jax.models.gswm.beliefs import Belief
from gswm_jax.models.gswm.model import GSWM
from gswm_jax.models.gswm.noise import Noise, zero_noise
from gswm_jax.models.gswm.objects import Objects, Scene
from gswm_jax.models.gswm.rendering import Picture
from gswm_jax.models.gswm.sequences import Variables, Video
from gswm_jax.presence import is_present

Terms = dict[str, Float[Array, "batch time"]]

# A forecast is scored by position; its state code, with this weight, only has to stay plausible.
_STATE_WEIGHT = 0.02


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
    # One frame's pictures fit a CPU's cache, so there drawing them twice is the quicker way.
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


def _spread_error(prior: Belief, target: Objects) -> Float[Array, "batch object"]:
    """Least where the prior's scales are those of its one-step errors. It moves no mean."""
    mean, std = prior.gaussian
    # Absolute errors, since a few surprises would decide squared ones.
    error = math.sqrt(math.pi / 2) * jnp.abs(jax.lax.stop_gradient(mean) - target.state)
    return _STATE_WEIGHT * (jnp.log(std) + error / std).sum(axis=-1)


def forecast_error(
    model: GSWM, variables: Variables, tracked: Scene, observed: Int[Array, " batch"]
) -> Terms:
    """How far the prior strays from the model's own tracks, which must be in order of slot.

    The prior reads the first `observed` frames of each, then its own forecasts.
    """
    config, batch = model.config, len(observed)
    move = jax.vmap(sequences.bound(model, variables, "propagation.imagine"))
    remember = jax.vmap(sequences.bound(model, variables, "remember_in_prior"))
    believe = jax.vmap(sequences.bound(model, variables, "propagation.prior"))
    noise = jax.tree.map(lambda array: array[:, 0], zero_noise(config, batch, 1).propagation)
    pixels = jnp.array(config.frame_size[::-1]) / 2

    def step(carry: tuple[Objects, Memory], inputs: tuple) -> tuple[tuple[Objects, Memory], Terms]:
        (last, memory), (time, target, last_context) = carry, inputs
        background = sequences.draw_backgrounds(model, variables, last_context)
        memory = remember(
            last, memory, None if background is None else geometry.to_planar(background)
        )
        forecast = move(last, memory.hidden, noise)

        # Velocity is unknown until an object has been seen twice.
        counts = is_present(target.presence) & (target.id == last.id) & (time > 1)
        miss = (forecast.position - target.position) * pixels
        errors = {
            "position": jnp.sqrt((miss**2).sum(axis=-1) + 1e-2),
            "state": _STATE_WEIGHT * jnp.abs(forecast.state - target.state).sum(axis=-1),
        }
        if config.state_size:
            errors["spread"] = (time <= observed[:, None]) * _spread_error(
                believe(memory.hidden), target
            )
        now = jax.vmap(lambda seen, *both: jax.tree.map(lambda *x: jnp.where(seen, *x), *both))(
            time < observed, target, forecast
        )
        return (now, memory), {name: (counts * e).sum(axis=-1) for name, e in errors.items()}

    objects, contexts = sequences.swap_batch_and_time((tracked.objects, tracked.context))
    first = jax.tree.map(lambda array: array[0], objects)
    memory = sequences.initial_state(model, variables, batch).slots.memories.prior
    inputs = (
        jnp.arange(1, len(objects.presence)),
        jax.tree.map(lambda array: array[1:], objects),
        None if contexts is None else contexts[:-1],
    )
    _, errors = jax.lax.scan(sequences.recomputed(model, step), (first, memory), inputs)
    return sequences.swap_batch_and_time(errors)
