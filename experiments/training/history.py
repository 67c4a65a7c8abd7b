"""A run's metrics, in metrics.jsonl and for TensorBoard."""

import json
import math
from typing import Any

from etils import epath
from tensorboardX import SummaryWriter

Line = dict[str, Any]

_FILE = "metrics.jsonl"


def read_history(workdir: epath.Path) -> list[Line]:
    path = workdir / _FILE
    # What follows the last newline is nothing, or a line that a kill cut short.
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


class History:
    """Appends to the history, after dropping what came later than the resumed step."""

    def __init__(self, workdir: epath.Path, step: int) -> None:
        self._path = workdir / _FILE
        kept = [line for line in read_history(workdir) if line["step"] <= step]
        draft = workdir / f".{_FILE}"
        draft.write_text("".join(json.dumps(line) + "\n" for line in kept))
        draft.replace(self._path)
        self._board = SummaryWriter(str(workdir / "tensorboard"), purge_step=step + 1)

    def write(self, step: int, values: Line) -> None:
        line = {"step": step}
        for name, value in values.items():
            is_number = isinstance(value, int | float)
            line[name] = None if is_number and not math.isfinite(value) else value
            if is_number and line[name] is not None:
                self._board.add_scalar(name, value, step)
        with self._path.open("a") as file:
            file.write(json.dumps(line) + "\n")

    def close(self) -> None:
        self._board.close()
