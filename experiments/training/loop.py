"""Runs a schedule's phases, with logging, validation and checkpoints.

Every host runs all of it and reaches the same decisions; the leader alone writes and prints.
"""

import contextlib
import dataclasses
import functools
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
from etils import epath
from tqdm.auto import tqdm

from experiments import hosts, memory
from experiments.training import workdir as files
from experiments.training.archive import Archive
from experiments.training.divergence import MAX_SKIPPED_STEPS, culprit
from experiments.training.profiling import Profile
from experiments.training.progress import Best
from experiments.training.schedule import Phase, Schedule
from experiments.training.step import (
    INIT_STREAM,
    Stepper,
    TrainState,
    fresh_state,
    replicate,
    restarted,
    stream,
)
from experiments.training.stopping import stop_requests
from experiments.training.task import Objective, Task, Variables


class Loop:
    def __init__(self, task: Task, schedule: Schedule, seed: int, workdir: epath.Path) -> None:
        self._task, self._schedule, self._seed, self._workdir = task, schedule, seed, workdir
        self._archive = Archive(task, schedule, workdir)
        self._compiler = ThreadPoolExecutor(1, "compiler")
        self._ahead: dict[Phase, tuple[Stepper, Future[None]]] = {}

    def run(self, variables: Callable[[bool], Variables]) -> Best:
        """Trains from the latest checkpoint or, without one, from the start.

        The leader calls `variables`, saying whether it resumes and so needs only their shapes.
        """
        schedule, archive = self._schedule, self._archive
        with contextlib.closing(archive), memory.advising(memory.TRAINING):
            state, self._progress = hosts.on_leader(
                lambda: archive.open(variables(archive.resumes()))
            )
            step = int(state.step)
            self._bar = tqdm(
                total=schedule.steps,
                initial=min(step, schedule.steps),
                unit="step",
                smoothing=0.1,
                mininterval=0.5 if sys.stderr.isatty() else 10,
                disable=not hosts.is_leader(),
            )
            with self._bar, stop_requests() as self._stop_requested, self._compiler:
                remaining = list(schedule.remaining(step))
                for (phase, stop), after in itertools.zip_longest(remaining, remaining[1:]):
                    step = int(state.step)
                    if not phase.continues(schedule.phase_before(step)):
                        state = fresh_state(schedule, phase, self._start_of(phase, state), step)
                    state = self._run_phase(phase, replicate(state), stop, after and after[0])
                if self._progress.best.step < 0:
                    # The run was stopped before any validation, and now ends where it stood.
                    self._validate(schedule.phase_before(step), state)
                    self._save(state)
        return self._progress.best

    def _start_of(self, phase: Phase, state: TrainState) -> Variables:
        if not phase.restart:
            return state.variables
        return restarted(phase, state.variables, self._task.init(stream(self._seed, INIT_STREAM)))

    def _stepper_for(self, phase: Phase, objective: Objective) -> Stepper:
        return Stepper(self._schedule, phase, objective, self._seed)

    def _batches(self, phase: Phase, variables: Variables, step: int) -> Iterator[Any]:
        shard = jax.process_index(), jax.process_count()
        size = self._schedule.batch_size * phase.batch_scale
        return self._task.batches(phase, jax.device_get(variables), step, size, shard)

    def _compile_ahead(self, phase: Phase, variables: Variables) -> None:
        """In another thread, so that the devices do not wait for the compiler when it begins."""
        stepper = self._stepper_for(phase, self._task.objective(phase))
        state = replicate(fresh_state(self._schedule, phase, variables, phase.start))
        few_clips = dataclasses.replace(phase, clips=min(phase.clips, 1))
        batch = next(self._batches(few_clips, variables, phase.start))
        self._ahead[phase] = stepper, self._compiler.submit(stepper.compile, state, batch)

    def _run_phase(
        self, phase: Phase, state: TrainState, stop: int, following: Phase | None
    ) -> TrainState:
        schedule, step = self._schedule, int(state.step)
        self._bar.set_description(phase.name)
        objective = self._task.objective(phase)
        stepper_for = functools.partial(self._stepper_for, phase)
        stepper, compiling = self._ahead.pop(phase, (stepper_for(objective), None))
        batches = self._batches(phase, state.variables, step)
        if compiling is not None:
            compiling.result()

        def read_from(first: int) -> list:
            return list(itertools.islice(batches, schedule.next_pause(first, stop) - first))

        traced_steps = schedule.profile_steps if hosts.is_leader() else 0
        profile = Profile(self._workdir / files.PROFILE / phase.name, traced_steps)
        upcoming, self._last_line = read_from(step), (step, time.perf_counter())
        with contextlib.closing(profile):
            while step < stop:
                current = upcoming
                state, metrics = stepper(state, current)
                step += len(current)
                upcoming = read_from(step)  # while the devices are busy
                metrics, skipped = jax.device_get((metrics, state.skipped))
                self._progress.add(metrics, len(current))
                self._bar.update(len(current))
                profile.after_call(len(current))
                if skipped >= MAX_SKIPPED_STEPS:
                    self._warn(step, "training has diverged; looking for the cause.")
                    cause = culprit(state, current[-1], metrics, objective, stepper_for)
                    raise FloatingPointError(
                        f"{cause} was not finite in the {skipped} steps up to {step}, which "
                        f"changed no weight. Try a lower train.phases.{phase.name}.learning_rate, "
                        "in a new workdir."
                    )
                self._pause(phase, state, step, is_last=step == stop)
                if following and not self._ahead and step < stop:
                    self._compile_ahead(following, state.variables)
        return state

    def _pause(self, phase: Phase, state: TrainState, step: int, is_last: bool) -> None:
        schedule = self._schedule
        if is_last or step % schedule.log_every == 0:
            self._log(phase, step)
        if validating := is_last or step % schedule.validate_every == 0:
            self._validate(phase, state)
        if saved := validating or step % schedule.checkpoint_every == 0:
            self._save(state)
        # A signal may reach only some hosts, or reach them at different steps.
        if hosts.anyone(self._stop_requested.is_set()):
            if not saved:
                self._save(state)
            raise KeyboardInterrupt(f"Saved step {step}. The same command goes on from there.")

    def _log(self, phase: Phase, step: int) -> None:
        (earlier, then), now = self._last_line, time.perf_counter()
        self._last_line = step, now
        means = self._progress.take_means()
        line = {"phase": phase.name, **means, "steps_per_second": (step - earlier) / (now - then)}
        hosts.on_leader(lambda: self._archive.log(step, line))
        self._bar.set_postfix(loss=f"{means['loss']:.5g}", refresh=False)
        if share := means["skipped"]:
            self._warn(step, f"{share:.0%} of the last steps were not finite, and were skipped.")

    def _validate(self, phase: Phase, state: TrainState) -> None:
        step, model = int(state.step), self._task.model(jax.device_get(state.variables))
        with memory.advising(memory.EVALUATION):
            scores = self._task.evaluate(model, "validation")
        line = {f"validation/{k}": v for k, v in scores.items() if isinstance(v, int | float)}
        hosts.on_leader(lambda: self._archive.log(step, line))
        for warning in self._task.warnings(scores, phase):
            self._warn(step, warning)
        self._progress.best = self._progress.best.after(step, phase.start, self._task.merit(scores))

    def _save(self, state: TrainState) -> None:
        hosts.on_leader(lambda: self._archive.save(state, self._progress))

    def _warn(self, step: int, message: str) -> None:
        if hosts.is_leader():
            self._bar.write(f"warning at step {step}: {message}", file=sys.stderr)
