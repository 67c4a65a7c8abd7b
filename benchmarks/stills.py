"""Times a still-image model's training step and `decompose`. Run it on an idle machine.

python -m benchmarks.stills [--config=gmioo:shapes_rgb1_occluded] [--work=train,decompose]
    [--batch=128] [--dtype=float32] [--repeats=8]
"""

import dataclasses
from collections.abc import Iterator

import jax
import numpy as np
from absl import flags
from ml_collections import ConfigDict

from benchmarks import timing
from experiments import command, configs
from experiments.tasks.stills import StillsTask
from experiments.training.schedule import Schedule
from gswm_datasets import SceneDataConfig, open_scenes
from gswm_jax.errors import InputError
from gswm_jax.records import from_dict

_CONFIG = flags.DEFINE_string("config", "gmioo:shapes_rgb1_occluded", "The experiment to time.")
_WORK = flags.DEFINE_list("work", ["train", "decompose"], "What to time.")
_BATCH = flags.DEFINE_integer("batch", 128, "Images in a step or a call.", 1)
_DTYPE = flags.DEFINE_string("dtype", "float32", "What the model computes in.")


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


def main(_: object) -> None:
    config = configs.resolve(_CONFIG.value)
    if config.task is not StillsTask:
        raise InputError(f"{config.name} is not for still images; use benchmarks.gswm.")
    config.model.dtype = _DTYPE.value
    timing.report(f"{config.name} in {_DTYPE.value}", cases(config, _WORK.value, _BATCH.value))


if __name__ == "__main__":
    command.run(main)
