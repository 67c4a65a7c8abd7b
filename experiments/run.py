"""Trains or evaluates an experiment, as the command does."""

from typing import Any

import jax
import numpy as np
from etils import epath
from flax import traverse_util
from ml_collections import ConfigDict

from experiments import configs
from experiments.report import write_report
from experiments.training import workdir as files
from experiments.training.history import read_history
from experiments.training.loop import Loop
from experiments.training.schedule import Schedule
from experiments.training.step import INIT_STREAM, stream
from experiments.training.task import Scores, Task, Variables
from gswm_jax.errors import InputError


def train(config: ConfigDict | str, workdir: epath.PathLike | None = None) -> Any:
    """Trains, or goes on training, then scores the best model on test data and returns it."""
    config = configs.resolve(config)
    schedule = Schedule.from_dict(config.train.to_dict())
    if schedule.batch_size % jax.device_count():
        raise InputError(
            f"train.batch_size {schedule.batch_size} does not divide among "
            f"{jax.device_count()} devices."
        )
    if not 0 <= config.seed < 2**32:
        raise InputError(f"seed must be from 0 to {2**32 - 1}, not {config.seed}.")
    task: Task = config.task(config)
    with files.occupy(workdir or default_workdir(config)) as folder:
        files.claim(folder, config)
        task.prepare([phase for phase, _ in schedule.remaining(0)])
        loop = Loop(task, schedule, config.seed, folder)
        variables = task.init(stream(config.seed, INIT_STREAM))
        if schedule.init_from and not loop.resumes():
            variables = _starting_from(task.load(schedule.init_from).variables, variables)
        loop.run(variables)
        model = task.load(str(folder))
        _score_and_report(task, model, config, folder)
    return model


def evaluate(
    config: ConfigDict | str,
    workdir: epath.PathLike | None = None,
    model: str | None = None,
    preset: str | None = None,
) -> Scores:
    """Scores a model, by default the workdir's own, on the config's test data."""
    config = configs.resolve(config)
    task: Task = config.task(config)
    workdir = workdir or default_workdir(config) + ("-evaluation" if model else "")
    loaded = task.load(model or str(workdir), preset)
    with files.occupy(workdir) as folder:
        if not (folder / files.MODEL).exists():
            files.claim(folder, config)
        elif model and not _same_weights(loaded, task.load(str(folder))):
            raise InputError(f"{folder} holds another model's results. Choose another workdir.")
        return _score_and_report(task, loaded, config, folder)


def default_workdir(config: ConfigDict) -> str:
    return f"runs/{config.name.replace(':', '_')}"


def _same_weights(model: Any, other: Any) -> bool:
    ours, theirs = (traverse_util.flatten_dict(m.variables) for m in (model, other))
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[k], theirs[k]) for k in ours)


def _starting_from(loaded: Variables, fresh: Variables) -> Variables:
    have, need = (traverse_util.flatten_dict(tree, sep="/") for tree in (loaded, fresh))
    for path, wanted in need.items():
        found = have[path].shape if path in have else "nothing"
        if found != wanted.shape:
            raise InputError(
                f"train.init_from is another architecture: {path} needs shape {wanted.shape}, "
                f"and it has {found}."
            )
    return traverse_util.unflatten_dict({path: have[path] for path in need}, sep="/")


def _score_and_report(task: Task, model: Any, config: ConfigDict, folder: epath.Path) -> Scores:
    print("Scoring on the test split...", flush=True)
    scores = task.evaluate(model, "test")
    files.write_json(folder / files.EVALUATION, scores)
    warnings = task.warnings(scores, None)
    write_report(
        folder / files.REPORT,
        title=config.name,
        config=files.as_json(config),
        history=read_history(folder),
        evaluation=scores,
        figures=task.figures(model),
        warnings=warnings,
    )
    for name, score in scores.items():
        if isinstance(score, int | float):
            print(f"  {name:<28}{score:.6g}")
    for warning in warnings:
        print(f"warning: {warning}")
    print(f"Report: {folder / files.REPORT}")
    return scores
