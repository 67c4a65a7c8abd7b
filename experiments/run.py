"""Trains or evaluates an experiment, as the command does."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from etils import epath
from flax import traverse_util
from ml_collections import ConfigDict

from experiments import cluster, configs, hosts, memory
from experiments.report import write_report
from experiments.training import workdir as files
from experiments.training.history import read_history
from experiments.training.loop import Loop
from experiments.training.schedule import Schedule
from experiments.training.step import INIT_STREAM, stream, trainable_parameters
from experiments.training.task import Scores, Task, Variables
from gswm_jax.errors import InputError

_OWN_TO_A_HOST = ("data.path", "data.cache")


def train(config: ConfigDict | str, workdir: epath.PathLike | None = None) -> Any:
    """Trains, or goes on training, then scores the best model on test data and returns it."""
    config = configs.resolve(config)
    schedule = Schedule.from_dict(config.train.to_dict())
    schedule.require_even_shares(jax.device_count())
    if not 0 <= config.seed < 2**32:
        raise InputError(f"seed must be from 0 to {2**32 - 1}, not {config.seed}.")
    task, phases = _task(config), [phase for phase, _ in schedule.remaining(0)]

    def variables(resuming: bool) -> Variables:
        fresh = task.init(stream(config.seed, INIT_STREAM))
        for phase in phases:  # refuses a mistyped one now, not hours later
            trainable_parameters(phase, fresh)
        if resuming or not schedule.init_from:
            return fresh
        return _starting_from(task.load(schedule.init_from).variables, fresh)

    with _occupied(workdir or default_workdir(config)) as folder:
        hosts.on_leader(lambda: files.claim(folder, config))
        hosts.on_each(lambda: task.prepare(phases))
        Loop(task, schedule, config.seed, folder).run(variables)
        best = hosts.on_leader(lambda: jax.device_get(task.load(str(folder)).variables))
        model = task.model(best)
        _score_and_report(task, model, config, folder)
    return model


def evaluate(
    config: ConfigDict | str,
    workdir: epath.PathLike | None = None,
    model: epath.PathLike | None = None,
    preset: str | None = None,
) -> Scores:
    """Scores a model, by default the workdir's own, on the config's test data."""
    config = configs.resolve(config)
    task = _task(config)
    scored = f"-evaluation/{epath.Path(model).stem}" if model else ""
    workdir = workdir or default_workdir(config) + scored
    loaded = task.load(str(model or files.locate(workdir)), preset)

    def claim(folder: epath.Path) -> None:
        if not (folder / files.MODEL).exists():
            files.claim(folder, config)
            return
        if model and not _same_weights(loaded, task.load(str(folder))):
            raise InputError(f"{folder} holds another model's results. Choose another workdir.")
        if not (folder / files.CONFIG).exists():
            return
        stored = files.with_later_fields(files.stored_config(folder) or {}, config)
        if found := files.differences(_data_of(stored), _data_of(files.as_json(config)), ()):
            raise InputError(
                f"{folder} holds scores on other data: {found[0]}. Give it as --model, "
                "with another workdir."
            )

    with _occupied(workdir) as folder:
        hosts.on_leader(lambda: claim(folder))
        return _score_and_report(task, loaded, config, folder)


def _data_of(config: dict[str, Any]) -> dict[str, Any]:
    """What decides the test split."""
    data = {key: value for key, value in config["data"].items() if key not in ("cache", "source")}
    return {"name": "", "data": data, "data_files": config.get("data_files")}


def _task(config: ConfigDict) -> Task:
    cluster.require_joined()
    first, *others = hosts.on_each(lambda: files.as_json(config))
    for other in others:
        if found := files.differences(first, other, _OWN_TO_A_HOST):
            raise InputError(f"The hosts were given different configs: {'; '.join(found[:3])}.")
    return config.task(config)


@contextlib.contextmanager
def _occupied(workdir: epath.PathLike) -> Iterator[epath.Path]:
    folder = files.locate(workdir)
    with contextlib.ExitStack() as stack:
        hosts.on_leader(lambda: stack.enter_context(files.occupy(folder)))
        yield folder


def default_workdir(config: ConfigDict) -> str:
    return f"runs/{files.folder_name(config)}"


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
    if hosts.is_leader():
        print("Scoring on the test split...", flush=True)
    with memory.advising(memory.EVALUATION):
        scores = task.evaluate(model, "test")
        hosts.on_leader(lambda: _report(task, model, scores, config, folder))
    return scores


def _report(task: Task, model: Any, scores: Scores, config: ConfigDict, folder: epath.Path) -> None:
    warnings = task.warnings(scores, None)
    files.write_json(
        folder / files.EVALUATION, scores | ({"warnings": warnings} if warnings else {})
    )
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
