"""A run's folder: whose it is, and what it holds."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from etils import epath
from flax import traverse_util
from ml_collections import ConfigDict

from gswm_jax.errors import InputError

FORMAT_VERSION = 1
CONFIG, MODEL, CHECKPOINTS = "config.json", "model.safetensors", "checkpoints"
EVALUATION, REPORT = "evaluation.json", "report.html"

# A run may go on with other values of these, since they leave each step as it was.
_FREE_SETTINGS = (
    "train.steps",
    "train.steps_per_call",
    "train.log_every",
    "train.validate_every",
    "train.checkpoint_every",
    "model.remat",
    "data.cache",
    "data.source",
    "evaluation.batch_size",
)


def as_json(config: ConfigDict) -> dict[str, Any]:
    """The config with classes and functions as their names."""
    return json.loads(json.dumps(config.to_dict(), default=lambda code: code.__name__))


@contextlib.contextmanager
def occupy(workdir: epath.PathLike) -> Iterator[epath.Path]:
    """Makes the folder and, where it is local, keeps other runs out of it."""
    remote = "://" in str(workdir)
    path = epath.Path(workdir if remote else Path(workdir).expanduser().resolve())
    if path.exists() and not path.is_dir():
        raise InputError(f"The workdir {path} is a file, not a folder.")
    path.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        try:
            if not remote:
                stack.enter_context(filelock.FileLock(path / ".lock", timeout=0))
        except filelock.Timeout:
            raise InputError(f"Another run is using the workdir {path}.") from None
        yield path


def stored_config(workdir: epath.Path) -> dict[str, Any] | None:
    """The config that wrote this folder. Refuses one whose files a run would overwrite."""
    path = workdir / CONFIG
    if not path.exists():
        names = (MODEL, CHECKPOINTS, EVALUATION, REPORT, "metrics.jsonl")
        if taken := [name for name in names if (workdir / name).exists()]:
            raise InputError(f"{workdir} holds {taken[0]} but no {CONFIG}; choose another workdir.")
        return None
    try:
        stored = json.loads(path.read_text())
        version = stored.pop("workdir_format")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} was not written by a run; choose another workdir.") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{workdir} has format {version}; upgrade gswm-jax to open it.")
    return stored


def differences(workdir: epath.Path, config: ConfigDict) -> list[str]:
    """How the config departs from the one that trained the model here, if there is one."""
    stored = stored_config(workdir)
    if stored is None or (not (workdir / MODEL).exists() and not _has_checkpoint(workdir)):
        return []
    there, here = (traverse_util.flatten_dict(c, sep=".") for c in (stored, as_json(config)))
    if there["name"] != here["name"]:
        return [f"the config is {there['name']!r} there and {here['name']!r} here"]
    return [
        f"{name} is {there.get(name)!r} there and {here.get(name)!r} here"
        for name in sorted((there | here).keys() - set(_FREE_SETTINGS))
        if there.get(name) != here.get(name)
    ]


def _has_checkpoint(workdir: epath.Path) -> bool:
    folder = workdir / CHECKPOINTS
    return folder.exists() and any(entry.name.isdigit() for entry in folder.iterdir())


def claim(workdir: epath.Path, config: ConfigDict) -> None:
    """Records the config, unless the folder holds another experiment."""
    if found := differences(workdir, config):
        raise InputError(
            f"{workdir} holds another experiment: {'; '.join(found[:3])}. Choose another workdir."
        )
    write_json(workdir / CONFIG, {"workdir_format": FORMAT_VERSION} | as_json(config))


def write_json(path: epath.Path, content: dict[str, Any]) -> None:
    draft = path.with_name(f".{path.name}")
    draft.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")
    draft.replace(path)
