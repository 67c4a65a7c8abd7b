"""The forecast objective: the prior alone learns to continue the model's own tracks."""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from gswm_jax import geometry
from gswm_jax.distributions import Gaussian
from gswm_jax.layers import Memory
from gswm_jax.models.gswm import sequences
from gswm_jax.models.gswm.branches import on_branch
from gswm_jax.models.gswm.losses import Terms
from gswm_jax.models.gswm.model import GSWM
from gswm_jax.models.gswm.noise import ObjectNoise, zero_noise
from gswm_jax.models.gswm.objects import Objects, Scene
from gswm_jax.models.gswm.sequences import Variables
from gswm_jax.presence import is_present

# A forecast is scored by position; its state code, with this weight, only has to stay plausible.
_STATE_WEIGHT = 0.02


class _Carry(NamedTuple):
    objects: Objects
    memory: Memory
    sightings: Int[Array, "..."]  # of each object, in the observed frames


def forecast_error(
    model: GSWM,
    variables: Variables,
    tracked: Scene,
    observed: Int[Array, " batch"],
    noise: ObjectNoise | None = None,
) -> Terms:
    """How far the prior strays from tracks, which must be in order of slot.

    The prior reads the first `observed` frames of each, then its own forecasts: those on the
    branch that the track took. With noise it reads samples, and so learns to recover from them.
    """
    return jax.vmap(functools.partial(_one_clip, model, variables))(tracked, observed, noise)


def _one_clip(
    model: GSWM, variables: Variables, tracked: Scene, observed: Array, noise: ObjectNoise | None
) -> dict[str, Float[Array, " time"]]:
    config, method = model.config, functools.partial(sequences.bound, model, variables)
    move = method("propagation.follow")
    no_noise = jax.tree.map(lambda array: array[0, 0], zero_noise(config, 1, 1).propagation)
    pixels = geometry.pixels_per_unit(jnp.array(config.frame_size))
    draw = functools.partial(sequences.planar_backgrounds, model, variables)
    blank = method("prior_memory.initial")(config.slots)
    first = jax.tree.map(lambda array: array[0], tracked)
    held = draw(first.context) if config.still_background else None

    def step(carry: _Carry, inputs: tuple) -> tuple[_Carry, dict]:
        (last, memory, sightings), (time, target, last_context, noise) = carry, inputs
        background = draw(last_context) if held is None else held
        memory = method("remember_in_prior")(last, memory, background)
        beliefs, log_weights = method("propagation.expect")(memory.hidden)
        forecasts = jax.vmap(lambda belief: move(last, belief, no_noise))(beliefs)

        miss = (forecasts.position - target.position) * pixels
        errors = {
            "position": jnp.sqrt((miss**2).sum(axis=-1) + 1e-2),
            "state": _STATE_WEIGHT * jnp.abs(forecasts.state - target.state).sum(axis=-1),
        }
        if len(log_weights) > 1:
            errors["choice"] = -log_weights
        # A pixel counts as a nat, which makes this a step of EM for the mixture.
        shares = jax.nn.softmax(-jax.lax.stop_gradient(sum(errors.values())), axis=0)
        if config.state_size:
            errors["spread"] = (time <= observed) * _spread_error(beliefs.gaussian, target)

        taken = shares.argmax(axis=0)
        forecast = on_branch(forecasts, taken)
        if noise is not None:
            forecast = _with_values_of(move(last, on_branch(beliefs, taken), noise), forecast)
        now = jax.tree.map(functools.partial(jnp.where, time < observed), target, forecast)

        # Velocity is unknown until an object has been seen twice.
        counts = is_present(target.presence) & (target.id == last.id) & (sightings > 1)
        terms = {name: (counts * shares * error).sum() for name, error in errors.items()}
        is_new = now.id != last.id
        memory = jax.tree.map(functools.partial(jnp.where, is_new[:, None]), blank, memory)
        return _Carry(now, memory, jnp.where(is_new, 1, sightings + (time < observed))), terms

    targets, noise = jax.tree.map(lambda array: array[1:], (tracked.objects, noise))
    contexts = None if tracked.context is None else tracked.context[:-1]
    inputs = 1 + jnp.arange(len(targets.presence)), targets, contexts, noise
    start = _Carry(first.objects, blank, jnp.ones(config.slots, jnp.int32))
    return jax.lax.scan(sequences.recomputed(model, step), start, inputs)[1]


def _with_values_of(sample: Objects, mean: Objects) -> Objects:
    """Takes the mean's gradient. A sample's would drive the state to where noise does nothing."""
    return jax.tree.map(lambda x, y: y + jax.lax.stop_gradient(x - y), sample, mean)


def _spread_error(prior: Gaussian, target: Objects) -> Float[Array, "branch object"]:
    """Least where the prior's scales are those of its one-step errors. It moves no mean."""
    # Absolute errors, since a few surprises would decide squared ones.
    error = math.sqrt(math.pi / 2) * jnp.abs(jax.lax.stop_gradient(prior.mean) - target.state)
    return _STATE_WEIGHT * (jnp.log(prior.std) + error / prior.std).sum(axis=-1)
