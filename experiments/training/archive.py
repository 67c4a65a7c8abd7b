"""What a run leaves in its workdir as it goes, in an order that survives a kill at any moment.

Metrics come first, then the checkpoint that counts them, then model.safetensors, and only then
are older checkpoints removed. Resuming makes the first and third agree with the second again.
"""

import contextlib
import dataclasses
import sys
from collections.abc import Iterator

import jax
from etils import epath

from experiments.training import workdir as files
from experiments.training.checkpoints import Checkpoints, DamagedError
from experiments.training.history import Board, History, Line
from experiments.training.progress import Best, Progress
from experiments.training.schedule import Schedule
from experiments.training.step import TrainState, fresh_state
from experiments.training.task import Task, Variables
from gswm_jax.errors import InputError


class Archive:
    """For the leading host alone to call."""

    def __init__(self, task: Task, schedule: Schedule, workdir: epath.Path) -> None:
        self._task, self._schedule, self._workdir = task, schedule, workdir
        self._checkpoints = Checkpoints(workdir / files.CHECKPOINTS)
        self._model = workdir / files.MODEL
        self._saved_step = self._saved_best = -1
        self._board: Board | None = None

    def resumes(self) -> bool:
        return bool(self._checkpoints.steps())

    def open(self, variables: Variables) -> tuple[TrainState, Progress]:
        """Where training stands: at the latest sound checkpoint, or else at these variables."""
        state, progress, lines = self._state_at(0, variables), Progress(), 0
        if self.resumes():
            state, notes = self._latest_sound(variables)
            progress, lines = Progress.from_dict(notes), notes["lines"]
            progress.best = self._restore_model(progress.best, variables)
            self._saved_step, self._saved_best = int(state.step), progress.best.step
            print(f"Resuming from step {self._saved_step}.", file=sys.stderr)
        files.remove_drafts(self._workdir)
        with self._writing("The metrics"):
            self._history = History(self._workdir, lines)
            self._board = Board(self._workdir, int(state.step))
        return state, progress

    def log(self, step: int, values: Line) -> None:
        assert self._board is not None
        with self._writing("The metrics"):
            self._history.write(step, values)
            self._board.write(step, values)

    def save(self, state: TrainState, progress: Progress) -> None:
        step, best = int(state.step), progress.best.step
        with self._writing(f"The checkpoint of step {step}"):
            self._history.flush()
            if step != self._saved_step:
                notes = dataclasses.asdict(progress) | {"lines": len(self._history)}
                self._checkpoints.save(state, notes)
        # The one before stays, with its own best, in case this one is damaged later.
        kept = {self._saved_step, self._saved_best, step, best}
        self._saved_step, self._saved_best = step, best
        if best == step:
            self._export(state)
        self._checkpoints.keep_only(kept)

    def close(self) -> None:
        if self._board is not None:
            with contextlib.suppress(OSError):  # it has been reported when it was first met
                self._board.close()

    def _state_at(self, step: int, variables: Variables) -> TrainState:
        return fresh_state(self._schedule, self._schedule.phase_before(step), variables, step)

    def _latest_sound(self, variables: Variables) -> tuple[TrainState, dict]:
        folder, damaged = self._checkpoints.folder, {}
        for step in reversed(self._checkpoints.steps()):
            try:
                restored = self._checkpoints.restore(step, self._state_at(step, variables))
            except DamagedError as error:
                damaged[step] = f"{folder / str(step)} is damaged ({error})"
                continue
            for later, problem in damaged.items():
                self._checkpoints.set_aside(later)
                _warn(f"{problem}. It is now damaged-{later}; step {step} is sound.")
            return restored
        raise InputError(
            f"No checkpoint can be read: {damaged[max(damaged)]}. Choose another workdir; "
            f"train.init_from can start it from this one's {files.MODEL}."
        )

    def _restore_model(self, best: Best, variables: Variables) -> Best:
        if best.step < 0:
            return best
        try:
            state, _ = self._checkpoints.restore(best.step, self._state_at(best.step, variables))
        except DamagedError as error:
            exists = self._model.exists()
            outcome = f"{files.MODEL} stays as it is" if exists else "the next one takes its place"
            _warn(f"the best checkpoint, of step {best.step}, is damaged ({error}); {outcome}.")
            return best if exists else Best()
        self._export(state)
        return best

    def _export(self, state: TrainState) -> None:
        with self._writing(files.MODEL):
            self._task.model(jax.device_get(state.variables)).save(self._model, overwrite=True)

    @contextlib.contextmanager
    def _writing(self, what: str) -> Iterator[None]:
        try:
            yield
        except (OSError, InputError) as error:
            cause = getattr(error.__cause__ or error, "strerror", None) or error
            last = max(self._checkpoints.steps(), default=None)
            outlook = "starts again" if last is None else f"goes on from step {last}, which is safe"
            raise OSError(
                f"{what} could not be written in {self._workdir} ({cause}). Once that is mended, "
                f"the same command {outlook}."
            ) from error


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
