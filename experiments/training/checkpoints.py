"""Orbax checkpoints, each in a folder named by its step. One host reads and writes them.

Orbax's `CheckpointManager` reads every checkpoint when it opens, so one damaged file would
lock the others away. Its `Checkpointer` touches one at a time.
"""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Collection
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath

from experiments.training.step import TrainState

Arrays = dict[str, np.ndarray]

_UNFINISHED = "*.orbax-checkpoint-tmp*"


class DamagedError(Exception):
    """A checkpoint cannot be read, or does not hold what was written."""


class Checkpoints:
    def __init__(self, folder: epath.Path) -> None:
        self.folder = folder

    def steps(self) -> list[int]:
        """Of the checkpoints that were written to their end."""
        entries = self.folder.iterdir() if self.folder.exists() else ()
        numbered = (entry for entry in entries if entry.name.isdigit())
        return sorted(int(e.name) for e in numbered if ocp.path.step.is_path_finalized(e))

    def save(self, state: TrainState, notes: dict[str, Any]) -> None:
        """Writes all or nothing. `notes` must suit JSON."""
        arrays = _named_leaves(jax.device_get(state))
        arrays["notes"] = np.frombuffer(json.dumps(notes).encode(), np.uint8)
        arrays["checksum"] = np.array(_checksum(arrays), np.uint32)
        self.folder.mkdir(exist_ok=True)
        try:
            with contextlib.closing(_checkpointer()) as checkpointer:
                checkpointer.save(self.folder / str(int(state.step)), arrays, force=True)
        except (OSError, ValueError) as error:  # TensorStore raises the latter for a full disk
            with contextlib.suppress(OSError):
                self._remove_unfinished()
            raise OSError(_cause(error)) from error

    def restore(self, step: int, like: TrainState) -> tuple[TrainState, dict[str, Any]]:
        try:
            with contextlib.closing(_checkpointer()) as checkpointer:
                arrays = jax.tree.map(np.asarray, checkpointer.restore(self.folder / str(step)))
        except Exception as error:  # Orbax has no error of its own for this
            raise DamagedError(_cause(error)) from error
        if arrays.pop("checksum", None) != _checksum(arrays):
            raise DamagedError("its checksum is wrong")
        wanted = _named_leaves(like)
        for name, leaf in wanted.items():
            if name not in arrays or arrays[name].shape != leaf.shape:
                raise DamagedError(f"it has no {name} of shape {leaf.shape}")
        state = jax.tree.unflatten(jax.tree.structure(like), map(arrays.get, wanted))
        return state, json.loads(arrays["notes"].tobytes())

    def set_aside(self, step: int) -> None:
        """Takes a checkpoint out of use, and leaves it for the user to look into."""
        aside = self.folder / f"damaged-{step}"
        aside.rmtree(missing_ok=True)
        (self.folder / str(step)).rename(aside)

    def keep_only(self, steps: Collection[int]) -> None:
        self._remove_unfinished()
        for entry in self.folder.iterdir():
            if entry.name.isdigit() and int(entry.name) not in steps:
                entry.rmtree()

    def _remove_unfinished(self) -> None:
        for entry in self.folder.glob(_UNFINISHED):
            entry.rmtree()


def _checkpointer() -> ocp.Checkpointer:
    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=me, active_processes={me})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _named_leaves(state: TrainState) -> Arrays:
    leaves = jax.tree.leaves_with_path(state)
    names = (jax.tree_util.keystr(path, simple=True, separator=".") for path, _ in leaves)
    return {name.replace("/", "."): leaf for name, (_, leaf) in zip(names, leaves, strict=True)}


def _checksum(arrays: Arrays) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum


def _cause(error: Exception) -> str:
    """TensorStore's messages run to pages; the system's own words are somewhere inside."""
    if code := re.search(r"os_error_code='(\d+)'", str(error)):
        return os.strerror(int(code[1]))
    return (
        getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"[:120].split("\n")[0]
    )
