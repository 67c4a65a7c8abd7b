"""G-SWM over batches of clips, as pure functions for `jit`, `vmap` and `grad`.

Arrays lead with [batch, time]. Only what recurs is scanned: frames are encoded before the
scan and rendered after it.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from gswm_jax import geometry
from gswm_jax.convolutions import CONVOLVED
from gswm_jax.models.gswm.beliefs import KLs
from gswm_jax.models.gswm.model import GSWM
from gswm_jax.models.gswm.noise import Noise, zero_noise
from gswm_jax.models.gswm.objects import ContextState, Percept, Scene, Slots, State, Tree
from gswm_jax.models.gswm.rendering import Picture, compose

Variables = Mapping[str, Any]
Video = Float[Array, "batch time height width 3"]  # from 0 to 1
Codes = Float[Array, "batch time context"]

FRAMES_ENCODED_TOGETHER = 16
"""In inference, over batch and time. With fewer, the ResNet mostly waits for its weights."""


def bound(model: GSWM, variables: Variables, path: str) -> Callable[..., Any]:
    """The method at a dotted path, such as "context.decoder", as a plain function."""

    def call(module: Any, *arguments: Any) -> Any:
        for name in path.split("."):
            module = getattr(module, name)
        return module(*arguments)

    return lambda *arguments: model.apply(variables, *arguments, method=call)


def swap_batch_and_time(tree: Tree) -> Tree:
    return jax.tree.map(lambda array: jnp.swapaxes(array, 0, 1), tree)


def recomputed(model: GSWM, function: Callable[..., Any]) -> Callable[..., Any]:
    """With `remat`, a gradient keeps only the function's inputs."""
    return jax.checkpoint(function) if model.config.remat else function


def _on_each(function: Callable[[Array], Array], array: Array, leading: int) -> Array:
    """Applies a network that has one batch axis to an array that has several."""
    result = function(array.reshape(-1, *array.shape[leading:]))
    return result.reshape(*array.shape[:leading], *result.shape[1:])


def _planar(images: Array | None) -> Array | None:
    return None if images is None else geometry.to_planar(images)


def initial_state(model: GSWM, variables: Variables, batch: int) -> State:
    """The state before any frame."""
    slots = jax.vmap(bound(model, variables, "empty_slots"), axis_size=batch)()
    context = bound(model, variables, "context.initial")(batch) if model.config.background else None
    return State(slots, context, jnp.zeros(batch, jnp.int32))


def draw_backgrounds(model: GSWM, variables: Variables, codes: Array | None) -> Array | None:
    """[..., height, width, 3] from [..., context]; None where the model has no background."""
    if codes is None:
        return None
    decode = recomputed(model, bound(model, variables, "context.decoder"))
    return _on_each(decode, codes, codes.ndim - 1)


def planar_backgrounds(model: GSWM, variables: Variables, codes: Array | None) -> Array | None:
    return _planar(draw_backgrounds(model, variables, codes))


def observe_context(
    model: GSWM, variables: Variables, memories: ContextState | None, video: Video, noise: Noise
) -> tuple[ContextState | None, Codes | None, Float[Array, "batch time"]]:
    """Returns each frame's memories, code and KL."""
    if memories is None:
        return None, None, jnp.zeros(video.shape[:2])
    encodings = _on_each(recomputed(model, bound(model, variables, "context.encoder")), video, 2)

    def step(memories: ContextState, inputs: tuple[Array, Array]) -> tuple[ContextState, Any]:
        memories, (code, kl) = bound(model, variables, "context.observe")(memories, *inputs)
        return memories, (memories, code, model.config.context_weight * kl)

    _, outputs = jax.lax.scan(step, memories, swap_batch_and_time((encodings, noise.context)))
    return swap_batch_and_time(outputs)


class Reading(NamedTuple):
    """All that can be said of frames without the objects. Leads with [time, batch]."""

    frame: Array
    background: Array | None
    context: ContextState | None
    code: Array | None
    context_kl: Array
    features: Array
    noise: Noise
    number: Array
    discover: Array


def read(
    model: GSWM,
    variables: Variables,
    state: State,
    video: Video,
    noise: Noise,
    discover: Bool[Array, "... time"],
    train: bool = False,
) -> tuple[Reading, Variables]:
    """Also returns the running statistics. `discover` is for all examples, or for each."""
    chex.assert_shape(video, (len(state.frame), None, *model.config.frame_size, 3))
    discover = jnp.broadcast_to(discover, video.shape[:2])
    context = observe_context(model, variables, state.context, video, noise)
    backgrounds = draw_backgrounds(model, variables, context[1])
    frames, backgrounds, context, noise, discover = swap_batch_and_time(
        (video, backgrounds, context, noise, discover)
    )
    statistics, features = _encode(model, variables, (frames, backgrounds), discover, train)
    numbers = state.frame + jnp.arange(len(frames))[:, None]
    frames, backgrounds = geometry.to_planar(frames), _planar(backgrounds)
    return Reading(frames, backgrounds, *context, features, noise, numbers, discover), statistics


def _encode(
    model: GSWM,
    variables: Variables,
    images: tuple[Array, Array | None],
    discover: Bool[Array, "time batch"],
    train: bool,
) -> tuple[Variables, Float[Array, "time batch cell embedding"]]:
    """Encodes the frames that discover, each time step with batch statistics of its own."""
    config, (length, batch) = model.config, discover.shape
    if not train and length * batch <= FRAMES_ENCODED_TOGETHER:
        images, discover = jax.tree.map(
            lambda x: jax.lax.collapse(x, 0, 2)[None], (images, discover)
        )
    shape = (discover.shape[1], config.cells, config.embedding_size)

    def encode(statistics: Variables, images: tuple[Array, Array | None]) -> tuple[Any, Array]:
        features, updated = model.apply(
            {**variables, "batch_stats": statistics},
            method=lambda module: module.image_encoder(*images, train),
            mutable=["batch_stats"],
        )
        return updated["batch_stats"], features.reshape(shape).astype(jnp.float32)

    def encode_if_discovering(statistics: Variables, inputs: Any) -> tuple[Any, Array]:
        discovering, images = inputs
        return jax.lax.cond(
            discovering, encode, lambda *_: (statistics, jnp.zeros(shape)), statistics, images
        )

    # Norms and activations are quicker to compute again than to store for every frame.
    policies = jax.checkpoint_policies
    products = policies.dots_with_no_batch_dims_saveable, policies.save_only_these_names(CONVOLVED)
    policy = None if config.remat else policies.save_from_both_policies(*products)
    statistics, features = jax.lax.scan(
        jax.checkpoint(encode_if_discovering, prevent_cse=False, policy=policy),
        variables.get("batch_stats", {}),
        (discover.any(axis=1), images),
    )
    return statistics, features.reshape(length, batch, *shape[1:])


def _perceive(
    model: GSWM, variables: Variables, slots: Slots | None, now: Reading, step: Array
) -> tuple[Percept, KLs]:
    perceive = bound(model, variables, "perceive")
    discover = True if slots is None else now.discover.any()
    return jax.vmap(lambda admit, *example: perceive(*example, discover, step, admit))(
        now.discover, slots, now.frame, now.features, now.noise, now.number
    )


def _remember(model: GSWM, variables: Variables, percept: Percept, now: Reading) -> Slots:
    remember = jax.vmap(bound(model, variables, "remember"), (0, 0, None))
    return remember(percept, now.background, now.discover.any())


def take_in(model: GSWM, variables: Variables, state: State, now: Reading) -> State:
    """Tracks the objects through one frame that has been read."""
    percept, _ = _perceive(model, variables, state.slots, now, jnp.zeros((), jnp.int32))
    if model.config.misfit_limit:
        drop = jax.vmap(bound(model, variables, "drop_misfits"))
        percept = percept.replace(objects=drop(percept.objects, now.frame, now.background))
    return State(_remember(model, variables, percept, now), now.context, state.frame + 1)


def observe(
    model: GSWM,
    variables: Variables,
    state: State,
    video: Video,
    noise: Noise | None = None,
    discover: Bool[Array, " time"] | None = None,
) -> tuple[State, Scene]:
    """Tracks objects through more frames.

    Without noise every latent takes its mean. Without `discover` every frame discovers.
    """
    batch, length = video.shape[:2]
    noise = zero_noise(model.config, batch, length) if noise is None else noise
    discover = jnp.ones(length, bool) if discover is None else discover

    def step(state: State, now: Reading) -> tuple[State, Scene]:
        state = take_in(model, variables, state, now)
        return state, Scene(state.slots.objects, now.code)

    reading, _ = read(model, variables, state, video, noise, discover)
    state, scene = jax.lax.scan(step, state, reading)
    return state, swap_batch_and_time(scene)


class Inference(NamedTuple):
    scene: Scene
    backgrounds: Array | None
    kls: KLs  # each [batch, time]
    batch_stats: Variables
    features: Array  # [batch, time, cell, embedding]; zeros where a frame does not discover


def infer(
    model: GSWM,
    variables: Variables,
    video: Video,
    noise: Noise,
    discover: Bool[Array, " time"],
    step: Int[Array, ""],
) -> Inference:
    """A training pass over whole clips: `observe` with batch statistics and the KLs.

    Its scan starts half a frame later, so that the first frame propagates nothing and the last
    is not remembered.
    """
    state = initial_state(model, variables, len(video))
    reading, statistics = read(model, variables, state, video, noise, discover, train=True)

    def advance(last: Percept, pair: tuple[Reading, Reading]) -> tuple[Percept, Any]:
        before, now = pair
        slots = _remember(model, variables, last, before)
        percept, kls = _perceive(model, variables, slots, now, step)
        return percept, (percept.objects, kls)

    def at(times: int | slice) -> Reading:
        return jax.tree.map(lambda array: array[times], reading)

    percept, kls = _perceive(model, variables, None, at(0), step)
    outputs = jax.tree.map(lambda array: array[None], (percept.objects, kls))
    if len(discover) > 1:
        pairs = at(slice(-1)), at(slice(1, None))
        _, later = jax.lax.scan(recomputed(model, advance), percept, pairs)
        outputs = jax.tree.map(lambda *both: jnp.concatenate(both), outputs, later)
    (objects, kls), seen = swap_batch_and_time((outputs, reading))
    backgrounds = None if seen.background is None else geometry.from_planar(seen.background)
    kls |= {"context": seen.context_kl}
    return Inference(Scene(objects, seen.code), backgrounds, kls, statistics, seen.features)


def imagine(
    model: GSWM, variables: Variables, state: State, steps: int, noise: Noise | None = None
) -> tuple[State, Scene]:
    """Runs the prior on from a state. Without noise every latent takes its mean.

    The objects' posterior memories stand still, so observe on from the state that was passed in.
    """
    noise = zero_noise(model.config, len(state.frame), steps) if noise is None else noise
    move = jax.vmap(bound(model, variables, "propagation.imagine"))
    remember = jax.vmap(bound(model, variables, "remember_in_prior"))

    def step(state: State, now: Noise) -> tuple[State, Scene]:
        context, code = None, None
        if state.context is not None:
            context, code = bound(model, variables, "context.imagine")(state.context)
        memories = state.slots.memories
        objects = move(state.slots.objects, memories.prior.hidden, now.propagation)
        prior = remember(objects, memories.prior, planar_backgrounds(model, variables, code))
        slots = Slots(objects, memories.replace(prior=prior))
        return State(slots, context, state.frame + 1), Scene(objects, code)

    state, scene = jax.lax.scan(step, state, swap_batch_and_time(noise), length=steps)
    return state, swap_batch_and_time(scene)


def render(
    model: GSWM, variables: Variables, scene: Scene, backgrounds: Array | None = None
) -> Picture:
    """Draws scenes with any leading axes. Pass the backgrounds if they are already drawn."""
    objects, (height, width) = scene.objects, model.config.frame_size
    leading = objects.presence.shape[:-1]
    glimpses = _on_each(bound(model, variables, "decoder"), objects.what, len(leading) + 1)
    if backgrounds is None:
        backgrounds = draw_backgrounds(model, variables, scene.context)
    if backgrounds is None:
        backgrounds = jnp.zeros((*leading, height, width, 3))
    draw = compose
    for _ in leading:
        draw = jax.vmap(draw)
    return draw(objects, glimpses, geometry.to_planar(backgrounds))
