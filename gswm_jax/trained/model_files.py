"""The model file: a .safetensors file of weights, with a JSON header that says what they are.

Nothing here knows a model, so every kind shares the format.
"""

import dataclasses
import functools
import json
from collections.abc import Mapping
from typing import Any, TypeVar

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from gswm_jax.errors import InputError
from gswm_jax.records import from_dict
from gswm_jax.trained.compaction import compacted, expanded
from gswm_jax.trained.writing import PathLike, as_path, drafting

Config = TypeVar("Config")

SUFFIX = ".safetensors"
FORMAT_VERSION = 2  # 1 had no compact matrices
MAX_FILE_BYTES = 4 * 2**30

_HEADER_KEY = "gswm_jax"


@dataclasses.dataclass(frozen=True)
class ModelFile:
    kind: str
    config: dict[str, Any]
    variables: Mapping[str, Any]
    frame_stride: int = 1


@dataclasses.dataclass(frozen=True)
class _Header:
    format_version: int
    kind: str
    config: dict
    frame_stride: int = 1


def write_model_file(
    path: PathLike, model: ModelFile, overwrite: bool, compact: bool = False
) -> None:
    if as_path(path).suffix.lower() != SUFFIX:
        raise InputError(f"{path}: the name of a model file must end in {SUFFIX}.")
    header = dataclasses.asdict(
        _Header(FORMAT_VERSION, model.kind, model.config, model.frame_stride)
    )
    variables = jax.device_get(dict(model.variables))
    flat = traverse_util.flatten_dict(compacted(variables) if compact else variables, sep="/")
    # safetensors copies an array's buffer as it lies, whatever its strides.
    tensors = {name: np.asarray(array, order="C") for name, array in flat.items()}
    with drafting(path, overwrite) as draft:
        draft.write_bytes(safetensors.numpy.save(tensors, {_HEADER_KEY: json.dumps(header)}))


def parse_model_file(data: bytes) -> ModelFile:
    try:
        tensors = safetensors.numpy.load(data)
        # The library gives the metadata of local files only, so read it from the checked bytes.
        contents = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        fields = _parse_json((contents.get("__metadata__") or {}).get(_HEADER_KEY, "null"))
        variables = traverse_util.unflatten_dict(tensors, sep="/")
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"truncated, damaged or not a {SUFFIX} file ({error}).") from error
    if not isinstance(fields, dict):
        raise InputError("it holds tensors, but is not a gswm-jax model.")
    # Checked first, since a newer header may have other fields.
    if isinstance(version := fields.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(
            f"it has format version {version}, and this gswm-jax reads up to {FORMAT_VERSION};"
            " upgrade gswm-jax."
        )
    header = parse_config(_Header, fields, prefix="")
    return ModelFile(header.kind, header.config, expanded(variables), header.frame_stride)


def _parse_json(text: str) -> Any:
    """Refuses numbers that int32 and float32 cannot hold."""

    def number(kind: type, limit: float, digits: str) -> Any:
        if not abs(kind(digits)) < limit:
            raise ValueError(f"its header holds the number {digits:.20}")
        return kind(digits)

    whole, real = functools.partial(number, int, 2**31), functools.partial(number, float, 1e38)
    return json.loads(text, parse_int=whole, parse_float=real, parse_constant=real)


def parse_config(cls: type[Config], fields: Mapping[str, Any], prefix: str = "config.") -> Config:
    try:
        return from_dict(cls, fields, prefix)
    except InputError as error:
        raise InputError(f"its header is damaged, or from a newer gswm-jax. {error}") from error


def require_fit(variables: Mapping[str, Any], shapes: Mapping[str, Any]) -> None:
    """Checks weights against the shapes that `jax.eval_shape` of a model's `init` gives."""
    found, wanted = (traverse_util.flatten_dict(tree, sep="/") for tree in (variables, shapes))
    for name in sorted(found.keys() | wanted.keys()):
        has, needs = (
            f"{tree[name].dtype}{list(tree[name].shape)}" if name in tree else "nothing"
            for tree in (found, wanted)
        )
        if has != needs:
            raise InputError(f"its config needs {needs} for {name!r}, and it has {has}.")


def require_finite(variables: Mapping[str, Any]) -> None:
    for name, array in traverse_util.flatten_dict(variables, sep="/").items():
        if not np.isfinite(array).all():
            raise InputError(f"its weights are damaged: {name!r} holds NaN or infinity.")
