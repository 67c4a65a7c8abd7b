"""A state that takes one frame at a time, as pure functions of a network and its variables.

Most are written for one stream, and `compiled` maps them over a batch. Every environment
has its own frame count, noise and discovery, and can be reset alone.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Real, UInt32

from gswm_jax.models.gswm import GSWM, Noise, State, draw_noise, sequences, zero_noise
from gswm_jax.models.gswm.objects import Tree
from gswm_jax.models.gswm.sequences import Reading, Variables
from gswm_jax.trained.snapshots import Snapshot, take_snapshot

KeyData = UInt32[Array, " key"]


class Settings(NamedTuple):
    """Arrays and not constants, so that changing one compiles nothing."""

    input_size: Int[Array, "... 2"]  # height and width of the frames, before resizing
    stride: Int[Array, "..."]
    always_discover: Bool[Array, "..."]
    key: UInt32[Array, "... key"] | None  # without one, every latent takes its mean


class Stream(NamedTuple):
    """All that is carried between frames: a pytree whose arrays lead with the batch, if any."""

    state: State
    context: Float[Array, "... context"] | None  # the last frame's background code
    frames_fed: Int[Array, "..."]  # those that the stride skipped too
    settings: Settings

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.frames_fed.shape


def compiled(function: Callable[..., Tree]) -> Callable[..., Tree]:
    """Jits `function(network, variables, stream, *arrays)` and maps it over the stream's batch.

    The arrays lead with the same batch axes. Equal networks share what is compiled.
    """

    @functools.wraps(function)
    def mapped(
        network: GSWM, variables: Variables, stream: Stream, *arrays: Any, **constants: int
    ) -> Tree:
        call = functools.partial(function, network, variables, **constants)
        for _ in stream.batch_shape:
            call = jax.vmap(call)
        return call(stream, *arrays)

    return jax.jit(mapped, static_argnums=0, static_argnames=tuple(function.__kwdefaults__ or ()))


def _add_axis(tree: Tree) -> Tree:
    return jax.tree.map(lambda array: array[None], tree)


def _drop_axis(tree: Tree) -> Tree:
    return jax.tree.map(lambda array: array[0], tree)


def _either(condition: Bool[Array, ""], chosen: Tree, otherwise: Tree) -> Tree:
    return jax.tree.map(lambda *both: jnp.where(condition, *both), chosen, otherwise)


def _frames_taken(stream: Stream) -> Int[Array, ""]:
    return -(-stream.frames_fed // stream.settings.stride)


def _noise(network: GSWM, keys: Array | None, batch: int, length: int, first: Array) -> Noise:
    if keys is None:
        return zero_noise(network.config, batch, length)
    return draw_noise(network.config, jax.random.wrap_key_data(keys), length, first)


def _snapshot(stream: Stream, steps_ahead: int | Int[Array, ""] = 0) -> Snapshot:
    size, stride = stream.settings.input_size, stream.settings.stride
    number = (_frames_taken(stream) - 1 + steps_ahead) * stride
    return take_snapshot(stream.state.slots, stream.context, size, number, stride)


def _empty(network: GSWM, variables: Variables, settings: Settings) -> Stream:
    config = network.config
    state = _drop_axis(sequences.initial_state(network, variables, 1))
    context = jnp.zeros(config.context_size) if config.background else None
    return Stream(state, context, jnp.zeros((), jnp.int32), settings)


@functools.partial(jax.jit, static_argnums=0)
def start(network: GSWM, variables: Variables, settings: Settings) -> Stream:
    """A stream, or one for each row of the settings, before any frame."""
    empty = functools.partial(_empty, network, variables)
    return (jax.vmap(empty) if settings.stride.ndim else empty)(settings)


@compiled
def reset(network: GSWM, variables: Variables, stream: Stream, done: Bool[Array, ""]) -> Stream:
    return _either(done, _empty(network, variables, stream.settings), stream)


@compiled
def current(network: GSWM, variables: Variables, stream: Stream) -> Snapshot:
    return _snapshot(stream)


@functools.partial(jax.jit, static_argnums=0)
def feed(
    network: GSWM,
    variables: Variables,
    stream: Stream,
    frames: Real[Array, "*batch time height width 3"],
    skipped: Int[Array, " time"],
) -> tuple[Stream, list[Snapshot]]:
    """Takes in each frame that the stride falls on, after so many others that were not fed.

    The frames are uint8, or floats from 0 to 1. A negative number marks one as padding. Once a
    frame is passed over, all the rest of this call's must be.
    """
    # Mapping over streams would turn a skipped discovery into one that runs and is thrown away.
    shape, length = stream.batch_shape, len(skipped)
    stream, frames = jax.tree.map(
        lambda array: array.reshape(math.prod(shape), *array.shape[len(shape) :]), (stream, frames)
    )
    settings, stride = stream.settings, stream.settings.stride
    index = -(-(stream.frames_fed + skipped[0]) // stride)
    pixels = frames.astype(jnp.float32) / (255 if frames.dtype == jnp.uint8 else 1)
    noise = _noise(network, settings.key, len(index), length, index)
    discover = settings.always_discover[:, None] | (index[:, None] + jnp.arange(length) == 0)
    reading, _ = sequences.read(network, variables, stream.state, pixels, noise, discover)

    def step(stream: Stream, inputs: tuple[Reading, Array]) -> tuple[Stream, Snapshot]:
        now, missed = inputs
        state = sequences.take_in(network, variables, stream.state, now)
        number = stream.frames_fed + missed
        taken = stream._replace(state=state, context=now.code)
        stream = jax.vmap(_either)((missed >= 0) & (number % stride == 0), taken, stream)
        stream = stream._replace(frames_fed=number + 1)
        return stream, jax.vmap(_snapshot)(stream)

    stream, stacked = jax.lax.scan(step, stream, (reading, skipped))
    snapshots = [jax.tree.map(operator.itemgetter(time), stacked) for time in range(length)]
    return jax.tree.map(lambda x: x.reshape(*shape, *x.shape[1:]), (stream, snapshots))


@compiled
def imagine(
    network: GSWM,
    variables: Variables,
    stream: Stream,
    key: KeyData | None,
    steps_before: Int[Array, ""],
    *,
    steps: int = 1,
) -> tuple[Stream, Snapshot]:
    """Runs the prior on. The stream that comes back is good only for imagining further."""

    def step(stream: Stream, index: Array) -> tuple[Stream, Snapshot]:
        noise = _noise(network, _add_axis(key), 1, 1, index)
        state, scene = sequences.imagine(network, variables, _add_axis(stream.state), 1, noise)
        context = _drop_axis(_drop_axis(scene.context))
        stream = stream._replace(state=_drop_axis(state), context=context)
        return stream, _snapshot(stream, steps_ahead=index + 1)

    return jax.lax.scan(step, stream, steps_before + jnp.arange(steps))
