"""The error that commands print as one line."""

import difflib
from collections.abc import Iterable, Mapping
from typing import TypeVar

Value = TypeVar("Value")


class InputError(ValueError):
    """A file, setting or argument that the user can mend; the message names it and the cause."""


def unknown(kind: str, name: str, known: Iterable[str], hint: str = "") -> InputError:
    """The error for a mistyped name, with the nearest known one."""
    names = list(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {', '.join(names)}."
    return InputError(f"Unknown {kind} {name!r}. {advice} {hint}".rstrip())


def choose(options: Mapping[str, Value], name: str, kind: str, hint: str = "") -> Value:
    if name not in options:
        raise unknown(kind, name, options, hint)
    return options[name]


def require_setting(model: object, holds: bool, field: str, rule: str) -> None:
    """For a field of a model's config."""
    if not holds:
        raise InputError(f"model.{field} is {getattr(model, field)!r}; it must be {rule}.")
