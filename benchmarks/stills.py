"""Times a still-image model's training step and `decompose`. Run it on an idle machine.

python -m benchmarks.stills [--config=gmioo:shapes_rgb1_occluded] [--config.a.b=value ...]
    [--work=train,decompose] [--batch=128] [--repeats=8]
"""

import dataclasses
import functools
from collections.abc import Iterator

import jax
import numpy as np
from absl import flags
from ml_collections import ConfigDict

from benchmarks import timing
from experiments import command, configs, overrides
from experiments.tasks.stills import StillsTask
from experiments.training.schedule import Schedule
from gswm_datasets import SceneDataConfig, open_scenes
from gswm_jax.errors import InputError
from gswm_jax.records import from_dict

_WORK = flags.DEFINE_list("work", ["train", "decompose"], "What to time.")
_BATCH = flags.DEFINE_integer("batch", 128, "Images in a step or a call.", 1)


def cases(config: ConfigDict, work: list[str], batch: int) -> Iterator[timing.Case]:
    config.data.update(source="simulator", evaluation_images=batch)
    task, schedule = StillsTask(config), Schedule.from_dict(config.train.to_dict())
    if "train" in work:
        schedule = dataclasses.replace(schedule, batch_size=batch, steps_per_call=1)
        yield f"train, batch {batch}", timing.training_step(task, schedule, schedule.phases[0])
    if "decompose" in work:
        model = task.model(task.init(jax.random.key(0)))
        scenes = open_scenes(from_dict(SceneDataConfig, config.data.to_dict())).episodes("test")
        images = np.concatenate([scenes[index]["video"] for index in range(batch)])
        yield f"decompose, batch {batch}", lambda: model.decompose(images)


def main(config: ConfigDict) -> None:
    config = configs.resolve(config)
    if config.task is not StillsTask:
        raise InputError(f"{config.name} is not for still images; use benchmarks.gswm.")
    timing.report(
        f"{config.name} in {config.model.dtype}", cases(config, _WORK.value, _BATCH.value)
    )


if __name__ == "__main__":
    command.run(main, functools.partial(overrides.parse, default="gmioo:shapes_rgb1_occluded"))
