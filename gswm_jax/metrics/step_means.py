"""Means by time step that pool over episodes of any length in constant memory."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Float, Shaped


@dataclasses.dataclass(frozen=True)
class StepMeans:
    """A sum and a count for each step. Add two to pool them."""

    total: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0))
    count: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of(
        cls,
        values: Shaped[np.ndarray, "*batch time"],
        where: Bool[np.ndarray, "*#batch #time"] | bool = True,
    ) -> "StepMeans":
        counted = np.broadcast_to(where, values.shape)
        batch_axes = tuple(range(values.ndim - 1))
        total = np.sum(values, batch_axes, dtype=np.float64, where=counted)
        return cls(np.asarray(total), counted.sum(batch_axes))

    def __add__(self, other: "StepMeans") -> "StepMeans":
        steps = max(len(self.total), len(other.total))

        def add(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            return np.pad(first, (0, steps - len(first))) + np.pad(second, (0, steps - len(second)))

        return StepMeans(add(self.total, other.total), add(self.count, other.count))

    @property
    def by_step(self) -> Float[np.ndarray, " time"]:
        """NaN at a step where nothing was counted."""
        with np.errstate(invalid="ignore"):
            return self.total / self.count

    @property
    def overall(self) -> float:
        return ratio(self.total.sum(), self.count.sum())

    def first(self, steps: int) -> Float[np.ndarray, " steps"]:
        """Exactly `steps` means, NaN past the end, so a score over too few steps is undefined."""
        means = self.by_step[:steps]
        return np.pad(means, (0, steps - len(means)), constant_values=np.nan)


def ratio(part: float | int | np.number, whole: float | int | np.number) -> float:
    """NaN where there is no whole."""
    return float(part) / float(whole) if whole else float("nan")
