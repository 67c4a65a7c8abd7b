"""Times what surrounds the models: simulators, video decoding and the report.

python -m benchmarks.data [--work=generate,decode,report] [--repeats=8]
"""

import functools
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from absl import flags

import experiments
from benchmarks import timing
from benchmarks.timing import Case
from experiments import command
from experiments.report import write_report
from gswm_datasets import DataConfig, open_dataset, sample_video
from gswm_datasets.simulated import CHUNK
from gswm_datasets.simulators import SIMULATORS
from gswm_jax import media
from gswm_jax.errors import choose

_WORK = flags.DEFINE_list("work", ["generate", "decode", "report"], "What to time.")
_DATASETS = flags.DEFINE_list("datasets", list(SIMULATORS), "Which simulators to time.")


def generate(_: Path) -> Iterator[Case]:
    """New episodes in every call, with their frames, boxes and segmentation."""
    for name in _DATASETS.value:
        episodes = open_dataset(DataConfig(name, source="simulator")).episodes("train")
        fresh = map(episodes.__getitem__, itertools.cycle(range(len(episodes))))
        yield f"{CHUNK} episodes of {name}", functools.partial(_consume, fresh, CHUNK)


def decode(folder: Path) -> Iterator[Case]:
    video = sample_video()
    for size in ((240, 320), (1080, 1920)):
        path = folder / f"{size[0]}.mp4"
        media.write_video(path, (media.as_frame(frame, size) for frame in video))
        (clip,) = media.find_clips(path)
        name = f"decode {len(video)} frames of {size[1]} x {size[0]} to 64 x 64"
        yield name, functools.partial(clip.read, (64, 64), 1)


def report(folder: Path) -> Iterator[Case]:
    """The shipped ball model's figures, and the history of a paper's run."""
    config = experiments.get_config("quickstart")
    task = config.task(config)
    model, losses = task.load("balls_interaction_small"), np.random.default_rng(0).random(10_000)
    history = [{"step": 100 * index, "loss": loss} for index, loss in enumerate(losses.tolist())]
    blank: dict = {"title": "", "config": {}, "evaluation": {}, "warnings": ()}

    def write() -> None:
        write_report(folder / "report.html", history=history, figures=task.figures(model), **blank)

    yield f"a report with its figures and {len(history):,} lines of history", write


def _consume(episodes: Iterator[object], count: int) -> None:
    for _ in itertools.islice(episodes, count):
        pass


def main(_: object) -> None:
    kinds = {work.__name__: work for work in (generate, decode, report)}
    works = [choose(kinds, name, "work") for name in _WORK.value]
    with tempfile.TemporaryDirectory() as folder:
        timing.report("Data", (case for work in works for case in work(Path(folder))))


if __name__ == "__main__":
    command.run(main)
