"""Runs a schedule's phases, with logging, validation and checkpoints."""

import contextlib
import itertools
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator

import jax
from etils import epath
from tqdm.auto import tqdm

from experiments.training import workdir as files
from experiments.training.checkpoints import Best, Checkpoints
from experiments.training.history import History
from experiments.training.schedule import Phase, Schedule
from experiments.training.step import Metrics, Stepper, TrainState, fresh_state, replicate
from experiments.training.task import Task, Variables

MAX_SKIPPED_STEPS = 20


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turns the first Ctrl-C or SIGTERM into a flag, so that the loop can save before it stops."""
    requested = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()

    def request(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    earlier = {number: signal.signal(number, request) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _Totals:
    """Metrics since the last log line."""

    def __init__(self) -> None:
        self.sums: dict[str, float] = {}
        self.steps, self.since = 0, time.perf_counter()

    def add(self, metrics: Metrics, steps: int) -> None:
        for name, value in jax.device_get(metrics).items():
            self.sums[name] = self.sums.get(name, 0.0) + float(value)
        self.steps += steps

    def means(self) -> dict[str, float]:
        rate = self.steps / (time.perf_counter() - self.since)
        return {k: total / self.steps for k, total in self.sums.items()} | {
            "steps_per_second": rate
        }


class Loop:
    def __init__(self, task: Task, schedule: Schedule, seed: int, workdir: epath.Path) -> None:
        self._task, self._schedule, self._seed, self._workdir = task, schedule, seed, workdir
        self._checkpoints = Checkpoints(workdir / files.CHECKPOINTS)
        self._best = Best()

    def resumes(self) -> bool:
        return self._checkpoints.latest_step() is not None

    def run(self, variables: Variables) -> Best:
        """Trains from the latest checkpoint or, without one, from these variables."""
        schedule, step = self._schedule, self._checkpoints.latest_step() or 0
        state = fresh_state(schedule, schedule.phase_before(step), variables, step)
        if self.resumes():
            state, self._best = self._checkpoints.restore(step, like=state)
            self._export_if_best(state)

        self._history = History(self._workdir, step)
        self._bar = tqdm(
            total=schedule.steps,
            initial=min(step, schedule.steps),
            unit="step",
            smoothing=0.1,
            mininterval=0.5 if sys.stderr.isatty() else 10,
        )
        with contextlib.closing(self._history), self._bar, _stop_requests() as self._stopping:
            for phase, stop in schedule.remaining(step):
                step = int(state.step)
                if not phase.continues(schedule.phase_before(step)):
                    state = fresh_state(schedule, phase, state.variables, step)
                state = self._run_phase(phase, replicate(state), stop)
            if self._best.step < 0:
                # The run was stopped before any validation, and now ends where it stood.
                self._validate(schedule.phase_before(step), state)
                self._export_if_best(state)
        return self._best

    def _run_phase(self, phase: Phase, state: TrainState, stop: int) -> TrainState:
        schedule, step = self._schedule, int(state.step)
        self._bar.set_description(phase.name)
        stepper = Stepper(schedule, phase, self._task.objective(phase), self._seed)
        shard = jax.process_index(), jax.process_count()
        size = schedule.batch_size * phase.batch_scale
        batches = self._task.batches(phase, jax.device_get(state.variables), step, size, shard)

        def read_from(first: int) -> list:
            return list(itertools.islice(batches, schedule.next_pause(first, stop) - first))

        totals, upcoming = _Totals(), read_from(step)
        while step < stop:
            state, metrics = stepper(state, upcoming)
            count = len(upcoming)
            step += count
            upcoming = read_from(step)  # while the devices are busy
            totals.add(metrics, count)
            self._bar.update(count)
            if int(state.skipped) >= MAX_SKIPPED_STEPS:
                raise FloatingPointError(_divergence(phase, step, metrics))

            stopping = self._stopping.is_set()
            validating = step % schedule.validate_every == 0 or step == stop
            if step % schedule.log_every == 0 or step == stop:
                means = totals.means()
                self._history.write(step, {"phase": phase.name} | means)
                self._bar.set_postfix(loss=f"{means['loss']:.5g}", refresh=False)
                totals = _Totals()
            if validating:
                self._validate(phase, state)
            if validating or stopping or step % schedule.checkpoint_every == 0:
                self._checkpoints.save(state, self._best)
                self._export_if_best(state)
            if stopping:
                raise KeyboardInterrupt(f"Saved step {step}. The same command goes on from there.")
        return state

    def _validate(self, phase: Phase, state: TrainState) -> None:
        step = int(state.step)
        scores = self._task.evaluate(
            self._task.model(jax.device_get(state.variables)), "validation"
        )
        numbers = {k: value for k, value in scores.items() if isinstance(value, int | float)}
        self._history.write(step, {f"validation/{k}": value for k, value in numbers.items()})
        for warning in self._task.warnings(scores, phase):
            self._bar.write(f"warning at step {step}: {warning}", file=sys.stderr)
        merit = self._task.merit(scores)
        usable = merit is not None and math.isfinite(merit)
        candidate = Best(phase.start, merit if merit is not None and usable else -1e30, step)
        if candidate.beats(self._best):
            self._best = candidate

    def _export_if_best(self, state: TrainState) -> None:
        if self._best.step == int(state.step):
            model = self._task.model(jax.device_get(state.variables))
            model.save(self._workdir / files.MODEL, overwrite=True)


def _divergence(phase: Phase, step: int, metrics: Metrics) -> str:
    terms = [
        k for k, value in metrics.items() if k.startswith("loss/") and not math.isfinite(value)
    ]
    return (
        f"{' and '.join(terms) or 'The gradient'} was not finite in the {MAX_SKIPPED_STEPS} steps "
        f"up to {step}, which changed no weight. Lower train.phases.{phase.name}.learning_rate."
    )
