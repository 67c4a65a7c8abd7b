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
        items = ocp.args.Composite(
            state=ocp.args.PyTreeSave(arrays),
            notes=ocp.args.JsonSave({"checksum": _checksum(arrays, notes), "notes": notes}),
        )
        self.folder.mkdir(exist_ok=True)
        try:
            with contextlib.closing(_checkpointer()) as checkpointer:
                checkpointer.save(self.folder / str(int(state.step)), args=items, force=True)
        except (OSError, ValueError) as error:  # TensorStore raises the latter for a full disk
            with contextlib.suppress(OSError):
                self._remove_unfinished()
            raise OSError(_cause(error)) from error

    def restore(self, step: int, like: TrainState) -> tuple[TrainState, dict[str, Any]]:
        items = ocp.args.Composite(state=ocp.args.PyTreeRestore(), notes=ocp.args.JsonRestore())
        try:
            with contextlib.closing(_checkpointer()) as checkpointer:
                restored = checkpointer.restore(self.folder / str(step), args=items)
            arrays = {name: np.asarray(array) for name, array in restored["state"].items()}
            notes, checksum = restored["notes"]["notes"], restored["notes"]["checksum"]
        except Exception as error:  # Orbax has no error of its own for this
            raise DamagedError(_cause(error)) from error
        if checksum != _checksum(arrays, notes):
            raise DamagedError("its checksum is wrong")
        wanted = _named_leaves(like)
        for name, leaf in wanted.items():
            if name not in arrays or arrays[name].shape != leaf.shape:
                raise DamagedError(f"it has no {name} of shape {leaf.shape}")
        return jax.tree.unflatten(jax.tree.structure(like), map(arrays.get, wanted)), notes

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
    registry = ocp.handlers.DefaultCheckpointHandlerRegistry()
    arrays = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    notes = ocp.JsonCheckpointHandler(multiprocessing_options=alone)
    registry.add("state", ocp.args.PyTreeSave, arrays)
    registry.add("state", ocp.args.PyTreeRestore, arrays)
    registry.add("notes", ocp.args.JsonSave, notes)
    registry.add("notes", ocp.args.JsonRestore, notes)
    options = ocp.handlers.CompositeOptions(multiprocessing_options=alone)
    handler = ocp.CompositeCheckpointHandler(handler_registry=registry, composite_options=options)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _named_leaves(state: TrainState) -> Arrays:
    leaves = jax.tree.leaves_with_path(state)
    names = (jax.tree_util.keystr(path, simple=True, separator=".") for path, _ in leaves)
    return {name.replace("/", "."): leaf for name, (_, leaf) in zip(names, leaves, strict=True)}


def _checksum(arrays: Arrays, notes: dict[str, Any]) -> int:
    checksum = zlib.crc32(json.dumps(notes, sort_keys=True).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum


def _cause(error: Exception) -> str:
    """TensorStore's messages run to pages; the system's own words are somewhere inside."""
    if code := re.search(r"OS error (\d+)", str(error)):
        return os.strerror(int(code[1]))
    return (
        getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"[:120].split("\n")[0]
    )
