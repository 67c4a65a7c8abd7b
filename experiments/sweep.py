"""Trains each config with each seed, one run to a device, and tabulates the test scores.

python -m experiments.sweep --configs=A,B --seeds=5 --workdir=DIR [--config.a.b=value ...]

The same command skips the runs that finished, and goes on with the others.
"""

import concurrent.futures
import dataclasses
import json
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import Any

from absl import app, flags
from etils import epath

from experiments import command, configs, model_flags
from experiments.devices import find_devices, only_device
from experiments.overrides import PREFIXES, apply_overrides
from experiments.summary import as_table, summarise
from experiments.training import workdir as files
from experiments.training.schedule import Schedule
from experiments.training.stopping import stop_requests
from experiments.training.task import Scores
from gswm_jax.errors import InputError

MAX_SEEDS = 1000
SUMMARY, TABLE = "summary.json", "summary.md"
_LOG, _FINISHED = "log.txt", "finished.json"


@dataclasses.dataclass(frozen=True)
class Run:
    name: str
    seed: int
    arguments: tuple[str, ...]  # of experiments.main
    config: dict[str, Any]
    workdir: epath.Path

    def __str__(self) -> str:
        return f"{self.name}, seed {self.seed}"

    def scores(self) -> Scores | None:
        """None unless it has finished, and with these very settings."""
        mark, evaluation = self.workdir / _FINISHED, self.workdir / files.EVALUATION
        if mark.exists() and evaluation.exists() and json.loads(mark.read_text()) == self.config:
            return json.loads(evaluation.read_text())
        return None


def sweep(
    names: Sequence[str], seeds: int, workdir: epath.PathLike, overrides: Sequence[str] = ()
) -> dict[str, Any]:
    """Writes and returns the summary. `overrides` are --config.a.b=value flags for every run."""
    folder = files.locate(workdir)
    runs = _plan(names, seeds, folder, overrides)
    with files.occupy(folder):
        if waiting := [run for run in runs if run.scores() is None]:
            _train_all(waiting)
        by_config: dict[str, list[Scores | None]] = {}
        for run in runs:
            by_config.setdefault(run.name, []).append(run.scores())
        summary = summarise(by_config)
        files.write_json(folder / SUMMARY, summary)
        files.write_whole(folder / TABLE, as_table(summary))
    return summary


def _plan(
    names: Sequence[str], seeds: int, folder: epath.Path, overrides: Sequence[str]
) -> list[Run]:
    """Finds mistyped names and settings before anything trains."""
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds must be from 1 to {MAX_SEEDS}, not {seeds}.")
    if any(override.partition("=")[0] == "--config.seed" for override in overrides):
        raise InputError("A sweep sets the seed itself, from 0 to one less than --seeds.")
    runs: list[Run] = []
    for name in names:
        config = configs.get_config(name)
        apply_overrides(config, ["sweep", *overrides])
        config = configs.resolve(config)
        Schedule.from_dict(config.train.to_dict()).require_even_shares(1)
        if any(run.name == config.name for run in runs):
            raise InputError(f"--configs has two called {config.name!r}.")
        for seed in range(seeds):
            config.seed = seed
            workdir = folder / files.folder_name(config) / f"seed_{seed}"
            files.require_same_experiment(workdir, config)
            own = f"--config={name}", f"--workdir={workdir}", f"--config.seed={seed}"
            runs.append(Run(config.name, seed, (*own, *overrides), files.as_json(config), workdir))
    # So that a sweep cut short has something of every config.
    return sorted(runs, key=lambda run: run.seed)


def _train_all(runs: Sequence[Run]) -> None:
    platform, count = find_devices()
    print(f"{len(runs)} run(s) to go, on {count} {platform} device(s).", flush=True)
    free: queue.SimpleQueue[int] = queue.SimpleQueue()
    for index in range(count):
        free.put(index)
    processes: list[subprocess.Popen] = []

    def train(run: Run, stop: threading.Event) -> None:
        index = free.get()
        try:
            if not stop.is_set():
                _train(run, only_device(platform, index), processes)
        finally:
            free.put(index)

    with stop_requests() as stop, concurrent.futures.ThreadPoolExecutor(count) as pool:
        futures = [pool.submit(train, run, stop) for run in runs]
        told = 0
        while concurrent.futures.wait(futures, timeout=0.2).not_done:
            while stop.is_set() and told < len(processes):
                processes[told].terminate()
                told += 1
    for future in futures:
        future.result()
    if stop.is_set():
        raise KeyboardInterrupt("Stopped. The same command goes on from there.")


def _train(run: Run, environment: dict[str, str], processes: list[subprocess.Popen]) -> None:
    run.workdir.mkdir(parents=True, exist_ok=True)
    (run.workdir / _FINISHED).unlink(missing_ok=True)
    print(f"{run}: started", flush=True)
    process = subprocess.Popen(
        [sys.executable, "-m", "experiments.main", "--cluster=none", *run.arguments],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    processes.append(process)
    last = ""
    with process, (run.workdir / _LOG).open("a") as log:
        for line in process.stdout or ():
            log.write(line)
            log.flush()
            last = line.strip() or last
    if process.returncode:
        print(f"{run}: ended with code {process.returncode}: {last}", flush=True)
    else:
        files.write_json(run.workdir / _FINISHED, run.config)
        print(f"{run}: finished", flush=True)


def parse(argv: list[str]) -> list[str]:
    flags.DEFINE_list("configs", None, "Config names or files, separated by commas.")
    flags.DEFINE_integer("seeds", 5, "How many seeds, counting from 0.")
    flags.DEFINE_string("workdir", None, "Where the runs and their summary are kept.")
    overrides = [argument for argument in argv if argument.startswith(PREFIXES)]
    model_flags.require(
        app.parse_flags_with_usage([a for a in argv if a not in overrides]), "configs", "workdir"
    )
    return overrides


def main(overrides: list[str]) -> None:
    values = flags.FLAGS
    summary = sweep(values.configs, values.seeds, values.workdir, overrides)
    print(as_table(summary), end="")
    if missing := sum(c["runs"] - c["finished"] for c in summary["configs"].values()):
        raise InputError(f"{missing} run(s) did not finish; each run's folder has its {_LOG}.")


if __name__ == "__main__":
    command.run(main, flags_parser=parse)
