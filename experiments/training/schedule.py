"""A training schedule as data: phases, each with its batches, objective and learning rate."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from gswm_jax.errors import InputError

_PERIODS = ("log_every", "validate_every", "checkpoint_every")
_POSITIVE = ("steps", "batch_size", "accumulate", "clip_norm", "steps_per_call", *_PERIODS)


@dataclasses.dataclass(frozen=True)
class Phase:
    name: str
    start: int
    until: int  # an absolute step; the last phase may run past it
    learning_rate: float
    decay: float = 1.0  # the rate falls along a cosine to this share of itself
    warmup: int = 0  # steps
    objective: str = "bound"  # one of the task's
    trainable: tuple[str, ...] = ("",)  # prefixes of parameter paths, such as "propagation/prior"
    frozen: tuple[str, ...] = ()  # exceptions to those
    restart: bool = False  # what it trains begins again from its first weights
    batch_scale: int = 1  # times `train.batch_size`
    length: int = 1  # frames in a clip
    slots: int = 0  # in place of the model's, in this phase's training steps
    clips: int = 0  # how many to track beforehand, for an objective on the model's own tracks
    lead: int = 0  # the most frames that such a clip has been tracked for when it begins
    late_arrivals: bool = False  # whether such a clip discovers after its first frame

    def rate(self, step: Int[Array, ""]) -> Float[Array, ""]:
        done = step - self.start
        cosine = (1 + jnp.cos(jnp.pi * jnp.minimum(done / (self.until - self.start), 1))) / 2
        warmed = jnp.minimum((done + 1) / (self.warmup + 1), 1)
        return self.learning_rate * warmed * (self.decay + (1 - self.decay) * cosine)

    def trains(self, path: str) -> bool:
        return path.startswith(self.trainable) and not path.startswith(self.frozen)

    def continues(self, earlier: "Phase") -> bool:
        """Whether the optimiser's moments still mean the same."""
        fields = ("objective", "trainable", "frozen")
        same = all(getattr(self, field) == getattr(earlier, field) for field in fields)
        return self == earlier or (same and not self.restart)


@dataclasses.dataclass(frozen=True)
class Schedule:
    """The `train` section of a config."""

    phases: tuple[Phase, ...]
    steps: int
    batch_size: int = 16  # over all devices and hosts
    accumulate: int = 1  # parts that a device takes its share of a batch in, one after another
    clip_norm: float = 1.0
    optimiser: str = "adam"  # or "muon", with which narrow models learn in fewer steps
    beta2: float = 0.999
    init_from: str = ""
    steps_per_call: int = 1
    log_every: int = 100
    validate_every: int = 5000
    checkpoint_every: int = 1000
    profile_steps: int = 0  # of each phase

    @classmethod
    def from_dict(cls, train: Mapping[str, Any]) -> "Schedule":
        """Phases are given by name, and run in the order of their `until`."""
        phases, start = [], 0
        for name, fields in sorted(train["phases"].items(), key=lambda item: item[1]["until"]):
            if fields["until"] > start:
                phases.append(Phase(name, start, **fields))
                start = fields["until"]
        if not phases:
            raise InputError("train.phases has no phase that lasts a step.")
        steps = start if train["steps"] is None else train["steps"]
        return cls(**{**train, "phases": tuple(phases), "steps": steps})

    def __post_init__(self) -> None:
        def require(holds: bool, field: str, value: float, rule: str) -> None:
            if not holds:
                raise InputError(f"train.{field} must be {rule}, not {value}.")

        for name in _POSITIVE:
            require(getattr(self, name) > 0, name, getattr(self, name), "positive")
        require(0 <= self.beta2 < 1, "beta2", self.beta2, "from 0 to less than 1")
        for phase in self.phases:
            for name in ("learning_rate", "batch_scale", "length"):
                value = getattr(phase, name)
                require(0 < value < math.inf, f"phases.{phase.name}.{name}", value, "positive")
            for name in ("decay", "warmup", "lead"):
                value = getattr(phase, name)
                require(0 <= value < math.inf, f"phases.{phase.name}.{name}", value, "0 or more")

    def require_even_shares(self, devices: int) -> None:
        if self.batch_size % (multiple := devices * self.accumulate):
            parts = f" x {self.accumulate} parts (train.accumulate)" if self.accumulate > 1 else ""
            raise InputError(
                f"train.batch_size {self.batch_size} does not divide among {devices} devices"
                f"{parts}; use a multiple of {multiple}."
            )

    def phase_before(self, step: int) -> Phase:
        """The phase that brought training to this step; at step 0, the first."""
        return next((phase for phase in self.phases if step <= phase.until), self.phases[-1])

    def remaining(self, step: int) -> Iterator[tuple[Phase, int]]:
        """The phases still to run, each with the step at which it stops."""
        for phase in self.phases:
            stop = self.steps if phase is self.phases[-1] else min(phase.until, self.steps)
            if stop > max(step, phase.start):
                yield phase, stop

    def next_pause(self, step: int, stop: int) -> int:
        """The step that the next call runs to."""
        periods = (getattr(self, name) for name in _PERIODS)
        events = [(step // period + 1) * period for period in periods]
        return min(step + self.steps_per_call, stop, *events)
