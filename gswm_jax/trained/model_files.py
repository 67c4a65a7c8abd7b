"""The model file: a .safetensors file of weights, with a JSON header that says what they are.

Nothing here knows a model, so every kind shares the format.
"""

import dataclasses
import json
import typing
from collections.abc import Mapping
from typing import Any, TypeVar

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from gswm_jax.errors import InputError, unknown
from gswm_jax.trained.writing import PathLike, as_path, drafting

Config = TypeVar("Config")

SUFFIX = ".safetensors"
FORMAT_VERSION = 1
MAX_FILE_BYTES = 4 * 2**30
MAX_WIDTH = 8192
"""Of a whole-number setting, since even finding a model's shapes builds tuples that long."""

_HEADER_KEY = "gswm_jax"


@dataclasses.dataclass(frozen=True)
class ModelFile:
    kind: str
    config: dict[str, Any]
    variables: Mapping[str, Any]
    frame_stride: int = 1


def write_model_file(path: PathLike, model: ModelFile, overwrite: bool) -> None:
    if as_path(path).suffix.lower() != SUFFIX:
        raise InputError(f"{path}: the name of a model file must end in {SUFFIX}.")
    header = {
        "format_version": FORMAT_VERSION,
        "kind": model.kind,
        "config": model.config,
        "frame_stride": model.frame_stride,
    }
    flat = traverse_util.flatten_dict(jax.device_get(dict(model.variables)), sep="/")
    # safetensors copies an array's buffer as it lies, whatever its strides.
    tensors = {name: np.asarray(array, order="C") for name, array in flat.items()}
    with drafting(path, overwrite) as draft:
        draft.write_bytes(safetensors.numpy.save(tensors, {_HEADER_KEY: json.dumps(header)}))


def parse_model_file(data: bytes) -> ModelFile:
    try:
        tensors = safetensors.numpy.load(data)
        # The library gives the metadata of local files only, so read it from the checked bytes.
        contents = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        header = json.loads((contents.get("__metadata__") or {}).get(_HEADER_KEY, "null"))
        variables = traverse_util.unflatten_dict(tensors, sep="/")
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"truncated, damaged or not a {SUFFIX} file ({error}).") from error
    if not isinstance(header, dict):
        raise InputError("it holds tensors, but is not a gswm-jax model.")
    version = _parse(int, header.get("format_version"), "format_version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"it has format version {version}, and this gswm-jax reads up to {FORMAT_VERSION};"
            " upgrade gswm-jax."
        )
    return ModelFile(
        kind=_parse(str, header.get("kind"), "kind"),
        config=_parse(dict, header.get("config"), "config"),
        variables=variables,
        frame_stride=_parse(int, header.get("frame_stride", 1), "frame_stride"),
    )


def parse_config(cls: type[Config], fields: dict[str, Any], name: str = "config") -> Config:
    """Builds a dataclass from JSON, trusting none of it. A missing field takes its default."""
    types = typing.get_type_hints(cls)
    values = {}
    for field, value in fields.items():
        if field not in types:
            raise unknown("setting", field, types, "The file may need a newer gswm-jax.")
        values[field] = _parse(types[field], value, f"{name}.{field}")
        if types[field] is int and values[field] > MAX_WIDTH:
            raise InputError(f"its {name}.{field} is {value}, and the limit is {MAX_WIDTH}.")
    try:
        return cls(**values)
    except TypeError as error:
        raise InputError(f"its {name} is incomplete ({error}).") from error


def _parse(kind: Any, value: Any, name: str) -> Any:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return parse_config(kind, value, name)
    if typing.get_origin(kind) is tuple and isinstance(value, list):
        kinds = typing.get_args(kind)
        kinds = kinds[:1] * len(value) if kinds[-1] is ... else kinds
        if len(kinds) == len(value):
            return tuple(_parse(*pair, name) for pair in zip(kinds, value, strict=True))
    if type(value) in (int, float):
        if abs(value) < (2**31 if kind is int else 1e38) and kind in (float, type(value)):
            return kind(value)
    elif type(value) is kind:
        return value
    raise InputError(f"its header is damaged: {name} cannot be {value!r:.40}.")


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
