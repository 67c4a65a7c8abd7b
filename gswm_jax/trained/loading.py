"""Opens a trained model, from wherever it is."""

import logging
import os
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
from etils import epath

from gswm_jax.errors import InputError, choose, unknown
from gswm_jax.models import gswm
from gswm_jax.trained import authors_checkpoints, model_files, still_model
from gswm_jax.trained.model_files import SUFFIX, ModelFile
from gswm_jax.trained.video_model import KIND, VideoModel
from gswm_jax.trained.writing import PathLike, as_path

Parts = tuple[type[nn.Module], ...]

WORKDIR_MODEL = f"model{SUFFIX}"

_log = logging.getLogger(__name__)

_SHIPPED = epath.Path(__file__).parent / "weights"


def shipped_models() -> list[str]:
    """The names that `load` opens without a download."""
    return sorted(path.stem for path in _SHIPPED.glob(f"*{SUFFIX}"))


def load(source: PathLike, preset: str | None = None, parts: Sequence[type[nn.Module]] = ()) -> Any:
    """Opens a shipped model by name, a workdir, a .safetensors file or an authors' .pth file.

    The result is a `VideoModel` or a `StillModel`, as the file says.

    Args:
        source: A shipped name comes before a folder of that name; write ./NAME for the folder.
        preset: For a .pth file, the experiment that it is from, such as "maze".
        parts: Classes of your own that the model's config names. No code is run from a file.
    """
    path = _locate(source)
    try:
        if path.suffix.lower() in authors_checkpoints.SUFFIXES:
            model = _from_checkpoint(path, preset)
        elif preset is not None:
            raise InputError("it holds its own config; a preset is only for the authors' .pth.")
        else:
            file = model_files.parse_model_file(_read(path))
            build = choose(_KINDS, file.kind, "kind of model", "It may need a newer gswm-jax.")
            model = build(file, tuple(parts))
        model_files.require_finite(model.variables)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return model


def _locate(source: PathLike) -> epath.Path:
    name = os.fspath(source)
    if not name:
        raise InputError("The model's name or path is empty.")
    if isinstance(source, str) and name in shipped_models():
        return _SHIPPED / f"{name}{SUFFIX}"
    path = as_path(source)
    try:
        if path.is_dir():
            if not (path / WORKDIR_MODEL).exists():
                raise InputError(
                    f"{path} has no {WORKDIR_MODEL}; a training run writes one when it first"
                    " validates."
                )
            return path / WORKDIR_MODEL
        if path.exists():
            return path
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    if path.suffix or name != path.name:
        raise InputError(f"{path}: no such file or folder.")
    raise unknown("model", name, shipped_models(), "No file or folder has that name either.")


def _read(path: epath.Path) -> bytes:
    try:
        if path.stat().length > model_files.MAX_FILE_BYTES:
            raise InputError(
                f"a model file can be {model_files.MAX_FILE_BYTES // 2**30} GiB at most."
            )
        with path.open("rb") as file:
            return file.read(path.stat().length)  # A device such as /dev/zero never ends.
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror or error}).") from error


def _from_checkpoint(path: epath.Path, preset: str | None) -> VideoModel:
    if preset is None:
        guess = repr(path.stem) if path.stem in gswm.PRESETS else ", ".join(gswm.PRESETS)
        raise InputError(f"a .pth file holds no config, so give its preset ({guess}).")
    config = gswm.preset(preset)
    variables = authors_checkpoints.import_checkpoint(_read(path), config)
    if gswm.PRESETS.get(path.stem, config) != config:
        # Several experiments differ only in settings, which leave no trace in the tensors.
        _log.warning("%s is named after another experiment than its preset, %r", path, preset)
    return VideoModel(gswm.GSWM(config), variables)


_KINDS: dict[str, Callable[[ModelFile, Parts], Any]] = {
    KIND: VideoModel.from_file,
    **dict.fromkeys(still_model.KINDS, lambda file, _: still_model.StillModel.from_file(file)),
}
