"""Which slots hold an object."""

from typing import Any, TypeVar

Slots = TypeVar("Slots", bound=Any)  # a NumPy or a JAX array


def is_present(presence: Slots) -> Slots:
    """Takes probabilities or flags, so the truth can stand in for a prediction."""
    return presence > 0.5
