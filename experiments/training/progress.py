"""What the loop carries beside the arrays, and a checkpoint keeps with them."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any


@dataclasses.dataclass(frozen=True)
class Best:
    """The best validated model so far."""

    step: int = -1  # before any validation
    phase_start: int = -1
    merit: float | None = None  # None if the score was undefined

    def after(self, step: int, phase_start: int, merit: float | None) -> "Best":
        """A later phase's models replace an earlier one's, unless their score is undefined."""
        if merit is None or not math.isfinite(merit):
            return Best(step, phase_start) if self.merit is None else self
        if self.merit is None or (phase_start, merit) > (self.phase_start, self.merit):
            return Best(step, phase_start, float(merit))
        return self


@dataclasses.dataclass
class Progress:
    best: Best = dataclasses.field(default_factory=Best)
    # The metrics since the last log line.
    sums: dict[str, float] = dataclasses.field(default_factory=dict)
    steps: int = 0

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Progress":
        return cls(Best(**fields["best"]), fields["sums"], fields["steps"])

    def add(self, sums: Mapping[str, Any], steps: int) -> None:
        for name, value in sums.items():
            self.sums[name] = self.sums.get(name, 0.0) + float(value)
        self.steps += steps

    def take_means(self) -> dict[str, float]:
        means = {name: self.sums[name] / self.steps for name in sorted(self.sums)}
        self.sums, self.steps = {}, 0
        return means
