"""A simulator as a dataset: states are simulated once, and frames are drawn when needed."""

import dataclasses
import functools
import math
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, UInt8
from tqdm import tqdm

from gswm_datasets.dataset import (
    SPLITS,
    DataConfig,
    Episode,
    Split,
    require_frame_size,
    require_split,
)
from gswm_datasets.simulators import SIMULATORS
from gswm_datasets.simulators.balls import Balls
from gswm_datasets.simulators.simulator import Simulator, Trajectory
from gswm_datasets.windows import cut_windows, require_length, windows
from gswm_jax.errors import InputError

MOST_EPISODES = 100_000
# Collisions amplify rounding, and rounding depends on how the compiler vectorises. So episodes
# are always simulated this many at a time, however many are asked for.
CHUNK = 100


class SimulatedDataset:
    """The dataset that `config` names, whatever its `source`. Nothing is read or written."""

    def __init__(self, config: DataConfig):
        self.name = config.name
        self.simulator = _configured_simulator(config)
        self.stride = config.frame_stride
        self.training_frames = math.ceil(self.simulator.training_frames / self.stride)
        evaluation = config.evaluation_episodes or self.simulator.evaluation_episodes
        self.sizes: dict[Split, int] = {
            "train": config.train_episodes or self.simulator.train_episodes,
            "validation": evaluation,
            "test": evaluation,
        }

    def episodes(self, split: Split) -> "SimulatedEpisodes":
        require_split(split)
        return SimulatedEpisodes(self.simulator, self.stride, split, self.sizes[split])

    def clips(self, longest: int) -> "SimulatedClips":
        require_length(np.array([self.training_frames]), longest, self.name)
        return self._clips

    def layout(self) -> dict[str, jax.ShapeDtypeStruct]:
        """The shapes and types of an episode's arrays at stride 1, found without making one."""
        trajectory = jax.eval_shape(self.simulator.simulate, jax.random.key(0))
        return _draw_and_label.eval_shape(self.simulator, self.stride, trajectory)

    @functools.cached_property
    def _clips(self) -> "SimulatedClips":
        size, frames = self.sizes["train"], slice(self.training_frames)
        chunks = []
        starts = range(0, size, CHUNK)
        for start in tqdm(starts, f"Simulating {self.name}", unit_scale=CHUNK, delay=2):
            chunk = _trajectories(self.simulator, self.stride, "train", start)
            chunks.append(Drawable(chunk.setting, chunk.pose[:, frames], chunk.present[:, frames]))
        states = jax.tree.map(lambda *parts: np.concatenate(parts)[:size], *chunks)
        return SimulatedClips(self.simulator, states)


class Drawable(NamedTuple):
    """All that drawing needs of some episodes or clips."""

    setting: Any  # each leaf is [example, ...]
    pose: Any  # [example, time, object, coordinate]
    present: Any  # [example, time, object]


@dataclasses.dataclass(frozen=True, eq=False)
class SimulatedClips:
    simulator: Simulator
    states: Drawable

    def batches(
        self, *, seed: int, first_step: int, batch_size: int, length: int, shard: tuple[int, int]
    ) -> Iterator[Drawable]:
        setting, pose, present = self.states
        lengths = np.full(len(pose), pose.shape[1])

        def cut(episode: np.ndarray, start: np.ndarray) -> Drawable:
            settings = jax.tree.map(lambda leaf: leaf[episode], setting)
            return Drawable(settings, *cut_windows((pose, present), episode, start, length))

        chosen = windows(
            lengths,
            seed=seed,
            first_step=first_step,
            batch_size=batch_size,
            length=length,
            shard=shard,
        )
        return (cut(episode, start) for episode, start in chosen)

    def to_video(self, batch: Drawable) -> UInt8[Array, "batch time height width 3"]:
        return _draw_clips(self.simulator, batch)


@dataclasses.dataclass(frozen=True)
class SimulatedEpisodes:
    simulator: Simulator
    stride: int
    split: Split
    size: int

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Episode]:
        return (self[index] for index in range(self.size))

    def __getitem__(self, index: int) -> Episode:
        index = range(self.size)[index]
        chunk = _trajectories(self.simulator, self.stride, self.split, index - index % CHUNK)
        trajectory = jax.tree.map(operator.itemgetter(index % CHUNK), chunk)
        # Scores should not depend on the accelerator, so only training episodes are drawn there.
        with jax.default_device(None if self.split == "train" else _cpu()):
            episode = _draw_and_label(self.simulator, self.stride, trajectory)
        return {name: np.array(value) for name, value in episode.items()}


def _configured_simulator(config: DataConfig) -> Simulator:
    simulator, size = SIMULATORS[config.name], config.frame_size
    require_frame_size(size)
    if not 1 <= config.frame_stride < simulator.frames:
        raise InputError(
            f"frame_stride must be from 1 to {simulator.frames - 1} for {config.name}, "
            f"not {config.frame_stride}"
        )
    for field in ("train_episodes", "evaluation_episodes"):
        if not 0 <= (count := getattr(config, field)) <= MOST_EPISODES:
            raise InputError(f"{field} must be from 0 (default) to {MOST_EPISODES:,}, not {count}")
    if config.late_arrivals:
        if not isinstance(simulator, Balls):
            raise InputError(f"late_arrivals is for the balls_ datasets, not for {config.name}")
        simulator = dataclasses.replace(simulator, late_arrivals=True)
    return dataclasses.replace(simulator, frame_size=(size[0], size[1]))


def _cpu() -> Any:
    return jax.local_devices(backend="cpu")[0]


@functools.lru_cache(maxsize=4)
def _trajectories(simulator: Simulator, stride: int, split: Split, start: int) -> Trajectory:
    """Episodes `start` to `start + CHUNK`, as host arrays. On the CPU, so that all hosts agree."""
    indices = np.arange(start, start + CHUNK, dtype=np.int32)
    with jax.default_device(_cpu()):
        chunk = jax.device_get(_simulate(simulator, np.int32(SPLITS.index(split)), indices))
    return Trajectory(chunk.setting, *(series[:, ::stride] for series in chunk[1:]))


@functools.partial(jax.jit, static_argnums=0)
def _simulate(
    simulator: Simulator, stream: Int[Array, ""], indices: Int[Array, " episode"]
) -> Trajectory:
    key = jax.random.fold_in(jax.random.key(0, impl="threefry2x32"), stream)
    return jax.vmap(lambda index: simulator.simulate(jax.random.fold_in(key, index)))(indices)


@functools.partial(jax.jit, static_argnums=0)
def _draw_clips(simulator: Simulator, clips: Drawable) -> UInt8[Array, "batch time height width 3"]:
    def together(clips: Drawable) -> Array:
        return jax.vmap(jax.vmap(simulator.draw, in_axes=(None, 0, 0)))(*clips)

    def in_turn(clips: Drawable) -> Array:
        def clip(one: Drawable) -> Array:
            return jax.lax.map(lambda state: simulator.draw(one.setting, *state), one[1:])

        return jax.lax.map(clip, clips)

    # One frame fits a CPU's cache, while an accelerator needs them all to be kept busy.
    return jax.lax.platform_dependent(clips, cpu=in_turn, default=together)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _draw_and_label(simulator: Simulator, stride: int, trajectory: Trajectory) -> dict[str, Array]:
    setting, pose, present, velocity = trajectory

    def frame(state: tuple[Array, Array]) -> tuple[Array, Array, Array]:
        boxes = simulator.boxes(setting, state[0])
        return simulator.draw(setting, *state), simulator.segment(setting, *state), boxes

    # A frame at a time, so that scratch memory does not grow with the episode.
    video, segmentation, boxes = jax.lax.map(frame, (pose, present))
    return {
        "video": video,
        "boxes": jnp.where(present[..., None], boxes, 0),
        "velocity": jnp.where(present[..., None], stride * velocity, 0),
        "present": present,
        "ids": present * jnp.arange(1, present.shape[1] + 1, dtype=jnp.int32),
        "segmentation": segmentation,
        **simulator.constants(setting),
    }
