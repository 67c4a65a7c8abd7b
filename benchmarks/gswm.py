"""Times G-SWM through the calls that users make. Run it on an idle machine.

python -m benchmarks.gswm [--config=balls_interaction] [--config.a.b=value ...]
    [--work=train,track,imagine] [--frames=2,10,20] [--batches=1,16] [--repeats=8]

Further kinds of work are `input` (a training batch alone), `stream` and `score`.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from absl import flags
from ml_collections import ConfigDict

from benchmarks import timing
from benchmarks.timing import Case
from experiments import command, configs, evaluators, overrides
from experiments.training.schedule import Phase, Schedule
from gswm_datasets import DataConfig, open_dataset
from gswm_jax.errors import choose
from gswm_jax.records import from_dict
from gswm_jax.trained import Tracks, VideoModel

_WORK = flags.DEFINE_list("work", ["train", "track", "imagine"], "What to time.")
_FRAMES = flags.DEFINE_list("frames", ["2", "10", "20"], "Clip lengths to train on.")
_BATCHES = flags.DEFINE_list("batches", ["1", "16"], "Batch sizes to track and imagine.")


class Benchmark:
    def __init__(self, config: ConfigDict) -> None:
        config.data.train_episodes = 100
        config.train.steps_per_call = 1
        self.config = configs.resolve(config)
        self.task = self.config.task(self.config)
        self.schedule = Schedule.from_dict(self.config.train.to_dict())
        self.data = open_dataset(from_dict(DataConfig, self.config.data.to_dict()))

    @functools.cached_property
    def model(self) -> VideoModel:
        return self.task.model(self.task.init(jax.random.key(0)))

    def videos(self) -> Iterator[np.ndarray]:
        episodes = self.data.episodes("test")
        for batch in map(int, _BATCHES.value):
            yield np.stack([episodes[index % len(episodes)]["video"] for index in range(batch)])

    def train(self) -> Iterator[Case]:
        for frames in map(int, _FRAMES.value):
            phase = Phase("timed", 0, 1, learning_rate=1e-4, length=frames)
            step = timing.training_step(self.task, self.schedule, phase)
            yield f"train, {frames} frames, batch {self.schedule.batch_size}", step

    def input(self) -> Iterator[Case]:
        size = self.schedule.batch_size
        for frames in map(int, _FRAMES.value):
            clips = self.data.clips(frames)
            batches = clips.batches(
                seed=0, first_step=0, batch_size=size, length=frames, shard=(0, 1)
            )
            read = functools.partial(_next_video, jax.jit(clips.to_video), batches)
            yield f"input, {frames} frames, batch {size}", read

    def track(self) -> Iterator[Case]:
        for videos in self.videos():
            name = f"track {videos.shape[1]} frames, batch {len(videos)}"
            yield name, functools.partial(self.model.track, videos)

    def imagine(self) -> Iterator[Case]:
        def read(videos: np.ndarray, part: str) -> np.ndarray:
            return getattr(self.model.imagine(videos[:, :10], 90, discover="first"), part)

        for videos in self.videos():
            for part in ("boxes", "frames"):
                name = f"imagine 10 + 90, {part}, batch {len(videos)}"
                yield name, functools.partial(read, videos, part)

    def stream(self) -> Iterator[Case]:
        video = self.data.episodes("test")[0]["video"]

        def follow() -> None:
            state = self.model.start()
            for frame in video:
                state, objects = self.model.step(state, frame)
                np.asarray(objects.boxes)

        yield f"stream {len(video)} frames", follow

    def score(self) -> Iterator[Case]:
        settings = from_dict(evaluators.EvaluationConfig, self.config.evaluation.to_dict())
        episodes, model = self.data.episodes("test"), _Replay(self.model)
        score = functools.partial(evaluators.evaluate, model, episodes, settings)
        yield f"read and score {len(episodes)} episodes, without the model", score


@dataclasses.dataclass
class _Replay:
    """Gives a model's first answers again, so that only what is done with them takes time."""

    model: VideoModel
    answers: dict[object, Tracks] = dataclasses.field(default_factory=dict)

    def track(self, video: np.ndarray) -> Tracks:
        return self._once("track", lambda: self.model.track(video))

    def imagine(self, video: np.ndarray, **options: Any) -> Tracks:
        return self._once(options["samples"], lambda: self.model.imagine(video, **options))

    def _once(self, question: object, ask: Callable[[], Tracks]) -> Tracks:
        if question not in self.answers:
            self.answers[question] = ask()
        return self.answers[question]


def _next_video(to_video: Callable[[object], jax.Array], batches: Iterator[object]) -> None:
    to_video(next(batches)).block_until_ready()


def main(config: ConfigDict) -> None:
    benchmark = Benchmark(config)
    kinds = ("train", "input", "track", "imagine", "stream", "score")
    works = [choose({k: getattr(benchmark, k) for k in kinds}, w, "work") for w in _WORK.value]
    timing.report(f"{config.name} in {config.model.dtype}", (case for w in works for case in w()))


if __name__ == "__main__":
    command.run(main, functools.partial(overrides.parse, default="balls_interaction"))
