"""A trained video model, with the methods that a notebook or an agent calls."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from gswm_jax.errors import InputError, choose
from gswm_jax.models.gswm import GSWM, GSWMConfig
from gswm_jax.models.gswm.sequences import FRAMES_ENCODED_TOGETHER, Variables
from gswm_jax.trained import cores, edits, inputs, model_files, pictures, streams
from gswm_jax.trained.chunks import require_room
from gswm_jax.trained.inputs import Footage, whole_number
from gswm_jax.trained.model_files import ModelFile
from gswm_jax.trained.snapshots import Snapshot, concatenate_on_host, stack_on_host
from gswm_jax.trained.streams import Stream
from gswm_jax.trained.tracks import Tracks
from gswm_jax.trained.writing import PathLike

KIND = "gswm"
MAX_STEPS = 1_000_000
MAX_BATCH = 65_536
"""Of examples times samples."""
MAX_STRIDE = 1_000
MAX_WIDTH = 8192
"""Of a layer in a file's config, since even finding a model's shapes builds tuples that long."""
MAX_ACTIVATION = 2**28
"""Numbers in one array of one frame. The largest published model has under a million."""

_ALWAYS_DISCOVERS = {"every": True, "first": False}
_FRAMES_IN_FLIGHT = 64  # queued on the device before the host waits for them
_IMAGINED_CHUNK = 10


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class VideoModel:
    """A network and its weights. It never changes; whatever is carried is in a `Stream`.

    A video is an array [T, H, W, C] or [B, T, H, W, C] of any size, a path, or a `media.Clip`.
    `discover` is "every" to find objects in every frame, or "first" for the paper's protocol.
    Without a `seed`, which is a number or a JAX key, every latent takes its mean.

    Attributes:
        frame_stride: The model sees every this many frames of its input.
    """

    network: GSWM
    variables: Variables
    frame_stride: int = 1

    def __post_init__(self) -> None:
        stride = whole_number(self.frame_stride, "frame_stride", 1, MAX_STRIDE)
        object.__setattr__(self, "frame_stride", stride)
        # Weights on the host would be copied to the device again for every frame.
        object.__setattr__(self, "variables", jax.device_put(self.variables))

    @classmethod
    def from_file(cls, file: ModelFile, parts: Sequence[type[nn.Module]]) -> "VideoModel":
        network = GSWM(_affordable(model_files.parse_config(GSWMConfig, file.config)), tuple(parts))
        try:
            shapes = jax.eval_shape(network.init, jax.random.key(0))
        except (TypeError, ZeroDivisionError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"its config describes no model ({reason})") from error
        model_files.require_fit(file.variables, shapes)
        return cls(network, file.variables, file.frame_stride)

    @property
    def config(self) -> GSWMConfig:
        return self.network.config

    def __repr__(self) -> str:
        config, weights = self.config, sum(x.size for x in jax.tree.leaves(self.variables))
        return (
            f"VideoModel(frame_size={config.frame_size}, frame_stride={self.frame_stride},"
            f" slots={config.slots}, {weights:,} weights)"
        )

    def with_stride(self, frame_stride: int) -> "VideoModel":
        """The same model for footage at another rate; 1 if its frames are already strided."""
        return dataclasses.replace(self, frame_stride=frame_stride)

    def save(self, path: PathLike, overwrite: bool = False, compact: bool = False) -> None:
        """Writes one .safetensors file, which `load` opens. `compact` rounds weights to 8 bits."""
        file = ModelFile(KIND, dataclasses.asdict(self.config), self.variables, self.frame_stride)
        model_files.write_model_file(path, file, overwrite, compact)

    def track(self, video: Any, discover: str = "every", seed: Any = None) -> Tracks:
        """Finds and follows the objects in a video."""
        footage = inputs.open_footage(video)
        axis, chunks = len(footage.batch_shape), []
        pending: list[Snapshot] = []
        for state, snapshot in self._follow(footage, discover, seed):  # noqa: B007
            if len(pending) == _FRAMES_IN_FLIGHT:
                chunks.append(stack_on_host(pending, axis))
                pending = []
            pending.append(snapshot)
        snapshots = concatenate_on_host([*chunks, stack_on_host(pending, axis)], axis)
        clips = np.array(footage.clips, object).reshape(footage.batch_shape)
        size, rate = footage.clips[0].size, footage.clips[0].frame_rate
        state = self._at_end(state, footage)
        return Tracks(
            snapshots, self.network, self.variables, size, self.frame_stride, rate, clips, state
        )

    def imagine(
        self,
        video: Any,
        steps: int,
        samples: int | None = None,
        seed: Any = None,
        discover: str = "every",
    ) -> Tracks:
        """The `steps` that follow a video or a state, under a leading axis of `samples` if given.

        The seed draws the future alone. The video is observed by its means, so every sample
        has the slots and ids that `track` gives.
        """
        steps = whole_number(steps, "steps", 1, MAX_STEPS)
        if samples is not None:
            samples = whole_number(samples, "samples", 1, MAX_BATCH)
            if seed is None:
                raise InputError("samples needs a seed: without one, every future is the same.")
        state, rate = video, None
        if not isinstance(video, Stream):
            footage = inputs.open_footage(video)
            state, rate = self._last_state(footage, discover, None), footage.clips[0].frame_rate
        size = sum(array.nbytes for array in jax.tree.leaves(self.objects(state)))
        require_room(size * steps * (samples or 1), "The future", "imagine less at once")
        state, keys = _branch(state, samples, seed)

        axis, chunks = len(state.batch_shape), []
        advance = functools.partial(self._run, streams.imagine, steps=_IMAGINED_CHUNK)
        parts = cores.count_parts(state.batch_shape)
        for done in range(0, steps, _IMAGINED_CHUNK):
            before = np.full(state.batch_shape, done, np.int32)
            state, chunk = cores.in_parts(advance, parts, state, keys, before)
            chunks.append(jax.device_get(chunk))
        height, width = np.asarray(state.settings.input_size).reshape(-1, 2)[0].tolist()
        snapshots = concatenate_on_host(chunks, axis)
        future = Tracks(
            snapshots, self.network, self.variables, (height, width), self.frame_stride, rate
        )
        return future.during(0, steps)

    def observe(self, video: Any, discover: str = "every", seed: Any = None) -> Stream:
        """The state after a video, to edit, imagine from or `step` on."""
        return self._last_state(inputs.open_footage(video), discover, seed)

    # From here on, every method can be used inside jit, vmap and grad.

    def start(self, batch: int | None = None, discover: str = "every", seed: Any = None) -> Stream:
        """The state before any frame, of one stream or of a batch."""
        shape = () if batch is None else (whole_number(batch, "batch", 1, MAX_BATCH),)
        settings = streams.Settings(
            input_size=jnp.full((*shape, 2), np.array(self.config.frame_size), jnp.int32),
            stride=jnp.full(shape, self.frame_stride, jnp.int32),
            always_discover=jnp.full(shape, choose(_ALWAYS_DISCOVERS, discover, "discover"), bool),
            key=inputs.example_keys(seed, shape),
        )
        return streams.start(self.network, self.variables, settings)

    def step(self, state: Stream, frame: Any) -> tuple[Stream, Snapshot]:
        """Feeds a frame, or one for each of the batch. Feed them all: the stride is applied."""
        pixels, size = inputs.fit_frames(frame, _checked(state).batch_shape, self.config.frame_size)
        frames, skipped = pixels[..., None, :, :, :], np.zeros(1, np.int32)
        state, (snapshot,) = self._run(streams.feed, _sized(state, size), frames, skipped)
        return state, snapshot

    def reset(self, state: Stream, done: Any) -> Stream:
        """Starts afresh the streams where `done` is true, and leaves the others."""
        shape = _checked(state).batch_shape
        return self._run(streams.reset, state, inputs.for_each_stream(done, "done", shape, bool))

    def objects(self, state: Stream) -> Snapshot:
        """The objects as they stand in a state."""
        return self._run(streams.current, state)

    def rollout(self, state: Stream, steps: int, seed: Any = None) -> Snapshot:
        """`imagine` as JAX arrays [..., steps, slot]. It compiles for each number of steps."""
        steps = whole_number(steps, "steps", 1, MAX_STEPS)
        state, keys = _branch(_checked(state), None, seed)
        before = np.zeros(state.batch_shape, np.int32)
        return self._run(streams.imagine, state, keys, before, steps=steps)[1]

    def render(self, snapshots: Snapshot, part: str = "frames") -> Array:
        """Draws frames, segmentation, background or layers, as `Tracks` has them, all at once."""
        return pictures.draw(self.network, self.variables, snapshots, part)

    def move(self, state: Stream, slot: Any, to: Any) -> Stream:
        """Puts an object's centre at (x, y), in the input's pixels. It keeps its velocity.

        In every edit, a batch takes one slot or place for all, or one for each.
        """
        return self._run(edits.move, state, _object(state, slot), _point(state, to))

    def remove(self, state: Stream, slot: Any) -> Stream:
        return self._run(edits.remove, state, _object(state, slot))

    def duplicate(self, state: Stream, slot: Any, to: Any) -> Stream:
        """Puts a copy of an object at (x, y), in an empty slot and with a new id."""
        edits.require_empty_slot(_checked(state))
        return self._run(edits.duplicate, state, _object(state, slot), _point(state, to))

    def swap_appearance(self, state: Stream, slot: Any, other: Any) -> Stream:
        return self._run(edits.swap_appearance, state, _object(state, slot), _object(state, other))

    def _run(self, function: Any, state: Stream, *arrays: Any, **constants: int) -> Any:
        return function(self.network, self.variables, _checked(state), *arrays, **constants)

    def _follow(
        self, footage: Footage, discover: str, seed: Any
    ) -> Iterator[tuple[Stream, Snapshot]]:
        shape, stride = footage.batch_shape, self.frame_stride
        state = self.start(shape[0] if shape else None, discover, seed)
        state = _sized(state, footage.clips[0].size)
        parts, length = cores.count_parts(shape), 1
        if discover == "every" and getattr(self.network.part("image_encoder"), "is_heavy", False):
            length = max(FRAMES_ENCODED_TOGETHER * parts // math.prod(shape), 1)
        frames = footage.frames(self.config.frame_size, stride)
        gaps = itertools.chain([0], itertools.repeat(stride - 1))
        while chunk := list(itertools.islice(frames, length)):
            padding = length - len(chunk)
            skipped = np.array([*itertools.islice(gaps, len(chunk)), *[-1] * padding], np.int32)
            pixels = np.stack(chunk + chunk[-1:] * padding, len(shape))
            feed = functools.partial(streams.feed, self.network, self.variables, skipped=skipped)
            state, snapshots = cores.in_parts(feed, parts, state, pixels)
            yield from ((state, snapshot) for snapshot in snapshots[: len(chunk)])

    def _last_state(self, footage: Footage, discover: str, seed: Any) -> Stream:
        for state, _ in self._follow(footage, discover, seed):  # noqa: B007
            pass
        return self._at_end(state, footage)

    def _at_end(self, state: Stream, footage: Footage) -> Stream:
        """Counts the last frames that the stride skipped, or `step` would go on out of phase."""
        fed, length = state.frames_fed, footage.clips[0].frame_count or 0
        return state._replace(frames_fed=jnp.clip(length, fed, fed + self.frame_stride - 1))


def _affordable(config: GSWMConfig) -> GSWMConfig:
    """A file's size bounds its weights, but not what its config makes a model compute."""
    for name, value in vars(config).items():
        if name.endswith("_size") and isinstance(value, int) and value > MAX_WIDTH:
            raise InputError(f"its config.{name} is {value}, and the limit is {MAX_WIDTH}.")
    pairs = config.slots * max(config.slots, config.cells) * config.hidden_size
    layers = config.slots * 4 * max(math.prod(config.frame_size), config.glimpse_size**2)
    if max(pairs, layers) > MAX_ACTIVATION:
        raise InputError(f"its config needs arrays of over {MAX_ACTIVATION:,} numbers a frame.")
    return config


def _checked(state: Any) -> Stream:
    if not isinstance(state, Stream):
        raise InputError(
            f"A state from `start`, `step` or `observe` is needed, not a {type(state).__name__}."
        )
    return state


def _object(state: Stream, slot: Any) -> Array:
    slots = inputs.for_each_stream(slot, "slot", _checked(state).batch_shape, int)
    edits.require_object(state, slots)
    return slots


def _point(state: Stream, point: Any) -> Array:
    return inputs.for_each_stream(point, "to", state.batch_shape, float, (2,))


def _sized(state: Stream, size: tuple[int, int]) -> Stream:
    sizes = jax.device_put(np.full((*state.batch_shape, 2), size, np.int32))
    return state._replace(settings=state.settings._replace(input_size=sizes))


def _branch(state: Stream, samples: int | None, seed: Any) -> tuple[Stream, Array | None]:
    """A copy of the state for each sample, and the keys of their futures."""
    whole_number((samples or 1) * math.prod(state.batch_shape), "samples x batch", 1, MAX_BATCH)
    keys = inputs.example_keys(seed, state.batch_shape, samples or 1)
    if samples is None:
        return state, None if keys is None else keys[0]
    return _repeat(state, samples), keys


@functools.partial(jax.jit, static_argnums=1)
def _repeat(state: Stream, count: int) -> Stream:
    return jax.tree.map(lambda array: jnp.broadcast_to(array, (count, *array.shape)), state)
