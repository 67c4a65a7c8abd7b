"""Times G-SWM's training step, tracking and imagination. Run it on an idle machine.

python -m benchmarks.gswm [--config=balls_interaction] [--work=train,track,imagine]
    [--frames=2,10,20] [--batches=1,16] [--dtype=float32] [--repeats=8]
"""

import dataclasses
import functools
import itertools
import statistics
import time
from collections.abc import Callable, Iterator

import jax
import numpy as np
from absl import flags

from experiments import command, configs
from experiments.tasks.video import VideoTask
from experiments.training.schedule import Schedule
from experiments.training.step import Stepper, fresh_state, replicate
from gswm_datasets import DataConfig, open_dataset
from gswm_jax.trained import VideoModel

_CONFIG = flags.DEFINE_string("config", "balls_interaction", "The experiment to time.")
_WORK = flags.DEFINE_list("work", ["train", "track", "imagine"], "What to time.")
_FRAMES = flags.DEFINE_list("frames", ["2", "10", "20"], "Clip lengths to train on.")
_BATCHES = flags.DEFINE_list("batches", ["1", "16"], "Batch sizes to track and imagine.")
_DTYPE = flags.DEFINE_string("dtype", "float32", "What the model computes in.")
_REPEATS = flags.DEFINE_integer("repeats", 8, "Timed calls, after one that compiles.", 2)

Case = tuple[str, Callable[[], object]]


def training(task: VideoTask, schedule: Schedule, frames: int) -> Case:
    """One step as the loop runs it, from reading the batch to the updated weights."""
    phase = dataclasses.replace(schedule.phases[0], objective="bound", length=frames)
    phase = dataclasses.replace(phase, trainable=("",), slots=0)
    task.prepare([phase])
    variables = task.init(jax.random.key(0))
    state = replicate(fresh_state(schedule, phase, variables, 0))
    stepper = Stepper(schedule, phase, task.objective(phase), seed=0)
    batches = task.batches(phase, variables, 0, schedule.batch_size, (0, 1))

    def step() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(stepper(state, [next(batches)]))

    return f"train, {frames} frames, batch {schedule.batch_size}", step


def inference(model: VideoModel, videos: np.ndarray) -> Iterator[Case]:
    batch = f"batch {len(videos)}"
    if "track" in _WORK.value:
        yield f"track {videos.shape[1]} frames, {batch}", lambda: model.track(videos).boxes
    if "imagine" in _WORK.value:
        imagine = functools.partial(model.imagine, videos[:, :10], 90, discover="first")
        yield f"imagine 10 + 90, boxes, {batch}", lambda: imagine().boxes
        yield f"imagine 10 + 90, frames, {batch}", lambda: imagine().frames


def report(name: str, work: Callable[[], object]) -> None:
    def seconds() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    first, *rest = (seconds() for _ in range(1 + _REPEATS.value))
    spread = f"{min(rest):.3f} to {max(rest):.3f}"
    print(f"| {name} | {statistics.mean(rest):.3f} | {spread} | {first:.1f} |", flush=True)


def main(_: object) -> None:
    config = configs.resolve(_CONFIG.value)
    config.model.dtype = _DTYPE.value
    config.data.update(source="simulator", train_episodes=100)
    task, schedule = VideoTask(config), Schedule.from_dict(config.train.to_dict())
    print(f"{config.name} in {_DTYPE.value}, jax {jax.__version__}, {jax.devices()}\n")
    print("| Work | Mean, s | Range | First call |\n|---|---|---|---|")
    if "train" in _WORK.value:
        for frames in _FRAMES.value:
            report(*training(task, schedule, int(frames)))
    model = task.model(task.init(jax.random.key(0)))
    episodes = open_dataset(DataConfig(config.data.name, source="simulator")).episodes("test")
    videos = (episodes[index % len(episodes)]["video"] for index in itertools.count())
    for batch in _BATCHES.value:
        for case in inference(model, np.stack(list(itertools.islice(videos, int(batch))))):
            report(*case)


if __name__ == "__main__":
    command.run(main)
