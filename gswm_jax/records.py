"""Rebuilds frozen dataclasses from the plain values that configs and files hold."""

import dataclasses
import inspect
import typing
from collections.abc import Mapping
from typing import Any, TypeVar

from gswm_jax.errors import InputError, unknown

Record = TypeVar("Record")


def from_dict(cls: type[Record], values: Mapping[str, Any], prefix: str = "") -> Record:
    """The reverse of `dataclasses.asdict`, which checks types. Missing fields take defaults."""
    hints = typing.get_type_hints(cls)
    for name in values.keys() - hints.keys():
        raise unknown("field", prefix + name, (prefix + known for known in hints))
    for name, parameter in inspect.signature(cls).parameters.items():
        if name not in values and parameter.default is parameter.empty:
            raise InputError(f"{prefix}{name} is missing.")
    return cls(**{name: _read(hints[name], value, prefix + name) for name, value in values.items()})


def defaults_of(cls: type) -> dict[str, Any]:
    """The fields of a dataclass that have a default, as `dataclasses.asdict` gives them."""
    return {
        field.name: dataclasses.asdict(value) if dataclasses.is_dataclass(value) else value  # type: ignore[arg-type]
        for field in dataclasses.fields(cls)
        if (value := field.default) is not dataclasses.MISSING
    }


def _read(kind: Any, value: Any, name: str) -> Any:
    if dataclasses.is_dataclass(kind) and isinstance(value, Mapping):
        return from_dict(typing.cast(type, kind), value, f"{name}.")
    if typing.get_origin(kind) is tuple and isinstance(value, list | tuple):
        kinds = typing.get_args(kind)
        kinds = kinds[:1] * len(value) if kinds[-1] is ... else kinds
        if len(kinds) == len(value):
            return tuple(_read(*pair, name) for pair in zip(kinds, value, strict=True))
    if type(value) is kind or (kind is float and type(value) is int):
        return kind(value)
    wanted = kind if typing.get_origin(kind) else kind.__name__
    raise InputError(f"{name} must be of type {wanted}, not {value!r:.60}.")
