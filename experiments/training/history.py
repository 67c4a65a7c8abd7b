"""A run's metrics, in metrics.jsonl and for TensorBoard."""

import json
import math
import os
import time
from typing import Any

from etils import epath

from experiments.training import workdir as files

Line = dict[str, Any]


def read_history(workdir: epath.Path) -> list[Line]:
    return [json.loads(line) for line in _whole_lines(workdir / files.METRICS)]


def _whole_lines(path: epath.Path) -> list[str]:
    # What follows the last newline is nothing, or a line that a kill cut short.
    return [f"{line}\n" for line in path.read_text().split("\n")[:-1]] if path.exists() else []


class History:
    """metrics.jsonl, going on after its first `kept` lines."""

    def __init__(self, workdir: epath.Path, kept: int) -> None:
        self._path = workdir / files.METRICS
        self._lines = _whole_lines(self._path)[:kept]
        files.write_whole(self._path, "".join(self._lines))

    def __len__(self) -> int:
        return len(self._lines)

    def write(self, step: int, values: Line) -> None:
        undefined = {k: None for k, v in values.items() if _is_number(v) and not math.isfinite(v)}
        self._lines.append(json.dumps({"step": step} | values | undefined) + "\n")
        if not files.is_remote(self._path):
            with self._path.open("a") as file:
                file.write(self._lines[-1])

    def flush(self) -> None:
        """Makes the lines so far outlast this machine. A bucket's files can only be replaced."""
        if files.is_remote(self._path):
            files.write_whole(self._path, "".join(self._lines))
        else:
            with self._path.open("a") as file:
                os.fsync(file.fileno())


class Board:
    """TensorBoard's events, hiding those that an earlier process wrote after `step`."""

    def __init__(self, workdir: epath.Path, step: int) -> None:
        # Imported here because it loads PyTorch wherever that is installed.
        from tensorboardX.event_file_writer import EventsWriter
        from tensorboardX.proto import event_pb2

        folder = workdir / files.TENSORBOARD
        folder.mkdir(exist_ok=True)
        # SummaryWriter's thread would die on a full disk, and leave training waiting for it.
        self._writer, self._event = EventsWriter(str(folder / "events")), event_pb2.Event
        self._add(step + 1, session_log={"status": "START"})

    def write(self, step: int, values: Line) -> None:
        numbers = {k: v for k, v in values.items() if _is_number(v) and math.isfinite(v)}
        scalars = [{"tag": name, "simple_value": value} for name, value in numbers.items()]
        self._add(step, summary={"value": scalars})

    def close(self) -> None:
        self._writer.close()

    def _add(self, step: int, **content: Any) -> None:
        self._writer.write_event(self._event(step=step, wall_time=time.time(), **content))
        self._writer.flush()


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)
