"""A run's folder: whose it is, and what it holds."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import filelock
from etils import epath
from flax import traverse_util
from ml_collections import ConfigDict

from experiments.training.schedule import Phase, Schedule
from gswm_jax.errors import InputError
from gswm_jax.records import defaults_of
from gswm_jax.trained.loading import WORKDIR_MODEL
from gswm_jax.trained.writing import drafting

FORMAT_VERSION = 1
CONFIG, MODEL, CHECKPOINTS = "config.json", WORKDIR_MODEL, "checkpoints"
EVALUATION, REPORT = "evaluation.json", "report.html"
METRICS, TENSORBOARD, PROFILE = "metrics.jsonl", "tensorboard", "profile"

# A run may go on with other values of these. They leave each step as it was, except that
# `accumulate` regroups batch norm's examples; but a run that is out of memory needs it.
_FREE_SETTINGS = (
    "train.steps",
    "train.steps_per_call",
    "train.log_every",
    "train.validate_every",
    "train.checkpoint_every",
    "train.profile_steps",
    "train.accumulate",
    "model.remat",
    "data.cache",
    "data.source",
    "evaluation.batch_size",
    "evaluation.figure_episodes",
    "evaluation.figure_steps",
    "evaluation.figure_images",
)


def as_json(config: ConfigDict) -> dict[str, Any]:
    """The config with classes and functions as their names."""

    def name(code: Any) -> str:
        if not hasattr(code, "__name__"):
            raise InputError(f"A config cannot record {code!r}; use a named function or class.")
        return code.__name__

    fields = {key: value for key, value in config.to_dict().items() if key != "section_types"}
    return json.loads(json.dumps(fields, default=name))


def with_later_fields(stored: dict[str, Any], config: ConfigDict) -> dict[str, Any]:
    """Adds the fields that are newer than a stored config. Their defaults are what it ran with."""

    def filled(cls: type, fields: dict[str, Any]) -> dict[str, Any]:
        return json.loads(json.dumps(defaults_of(cls))) | fields

    sections = {**config.get("section_types", {}), "train": Schedule}
    stored = stored | {name: filled(cls, stored.get(name, {})) for name, cls in sections.items()}
    phases = stored["train"].get("phases", {})
    stored["train"]["phases"] = {name: filled(Phase, phase) for name, phase in phases.items()}
    return stored


def folder_name(config: ConfigDict) -> str:
    return config.name.replace(":", "_")


def is_remote(path: epath.PathLike) -> bool:
    return "://" in str(path)


def locate(workdir: epath.PathLike) -> epath.Path:
    return epath.Path(workdir if is_remote(workdir) else Path(workdir).expanduser().resolve())


@contextlib.contextmanager
def occupy(path: epath.Path) -> Iterator[None]:
    """Makes the folder and, where it is local, keeps other runs out of it."""
    if path.exists() and not path.is_dir():
        raise InputError(f"The workdir {path} is a file, not a folder.")
    path.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        try:
            if not is_remote(path):
                stack.enter_context(filelock.FileLock(path / ".lock", timeout=0))
        except filelock.Timeout:
            raise InputError(f"Another run is using the workdir {path}.") from None
        yield


def stored_config(workdir: epath.Path) -> dict[str, Any] | None:
    """The config that wrote this folder. Refuses one whose files a run would overwrite."""
    path = workdir / CONFIG
    if not path.exists():
        names = (MODEL, CHECKPOINTS, EVALUATION, REPORT, METRICS)
        if taken := [name for name in names if (workdir / name).exists()]:
            raise InputError(f"{workdir} holds {taken[0]} but no {CONFIG}; choose another workdir.")
        return None
    try:
        stored = json.loads(path.read_text())
        version = int(stored.pop("workdir_format"))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} was not written by a run; choose another workdir.") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{workdir} has format {version}; upgrade gswm-jax to open it.")
    return stored


def differences(there: dict[str, Any], here: dict[str, Any], free: Collection[str]) -> list[str]:
    """How two configs, as JSON, differ in other fields than the `free` ones."""
    there, here = (traverse_util.flatten_dict(config, sep=".") for config in (there, here))
    if there["name"] != here["name"]:
        return [f"the config is {there['name']!r} there and {here['name']!r} here"]
    return [
        f"{name} is {there.get(name)!r} there and {here.get(name)!r} here"
        for name in sorted((there | here).keys() - set(free))
        if there.get(name) != here.get(name)
    ]


def _has_checkpoint(workdir: epath.Path) -> bool:
    folder = workdir / CHECKPOINTS
    return folder.exists() and any(entry.name.isdigit() for entry in folder.iterdir())


def require_same_experiment(workdir: epath.Path, config: ConfigDict) -> None:
    """Refuses a folder that holds what another experiment has trained."""
    stored, resumable = stored_config(workdir), _has_checkpoint(workdir)
    if stored is not None and (resumable or (workdir / MODEL).exists()):
        if found := differences(with_later_fields(stored, config), as_json(config), _FREE_SETTINGS):
            more = f"; and {len(found) - 3} more" if found[3:] else ""
            raise InputError(
                f"{workdir} holds another experiment: {'; '.join(found[:3])}{more}. "
                f"Choose another workdir, or go on with that one by --config={workdir / CONFIG}."
            )
        if not resumable:
            raise InputError(
                f"{workdir} holds a model but no checkpoint to go on from. Choose another workdir; "
                "train.init_from can start it from this model."
            )


def claim(workdir: epath.Path, config: ConfigDict) -> None:
    require_same_experiment(workdir, config)
    write_json(workdir / CONFIG, {"workdir_format": FORMAT_VERSION} | as_json(config))


def write_json(path: epath.Path, content: dict[str, Any]) -> None:
    write_whole(path, json.dumps(content, indent=1) + "\n")


def write_whole(path: epath.Path, text: str) -> None:
    """Replaces a file, or leaves it as it was."""
    if is_remote(path):  # where that is how every file is written
        path.write_text(text)
        return
    with drafting(path, overwrite=True) as draft:
        draft.write_text(text)


def remove_drafts(workdir: epath.Path) -> None:
    """Clears what a kill left of `drafting`."""
    for entry in workdir.iterdir():
        if re.fullmatch(r"\.[0-9a-f]{32}\.(json|jsonl|safetensors)", entry.name):
            entry.unlink()
