"""The settings of evaluation."""

import dataclasses
from collections.abc import Collection

import numpy as np

from experiments.evaluators.catalog import EVALUATORS, start_evaluators
from gswm_jax.errors import InputError, unknown

_MAY_BE_ZERO = ("seed", "figure_episodes")


@dataclasses.dataclass(frozen=True)
class EvaluationConfig:
    """The defaults are the paper's protocol for balls. Lengths are upper limits."""

    evaluators: tuple[str, ...] = ("tracking", "prediction")
    tracked_frames: int = 100
    observed_frames: int = 10
    imagined_steps: int = 90
    discover: str = "first"  # before imagining; "every" also finds objects that arrive late
    samples: int = 10
    sampled_steps: int = 50
    seed: int = 0
    batch_size: int = 8

    validation_episodes: int = 32
    validation_tracked_frames: int = 20
    validation_imagined_steps: int = 10
    best_metric: str = "med10_penalised"  # the validation score that picks the best model
    best_mode: str = "min"  # or "max"

    figure_episodes: int = 2
    figure_steps: int = 50

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            lowest = 0 if name in _MAY_BE_ZERO else 1
            if isinstance(value, int) and value < lowest:
                raise InputError(f"evaluation.{name} must be at least {lowest}, not {value}")
        if isinstance(self.evaluators, str):
            raise InputError(f"evaluation.evaluators must be a tuple, like ({self.evaluators!r},)")
        for name in self.evaluators:
            _require_choice("evaluators", name, EVALUATORS)
        _require_choice("discover", self.discover, ("first", "every"))
        _require_choice("best_mode", self.best_mode, ("min", "max"))
        numbers = [
            name
            for evaluator in start_evaluators(self.evaluators)
            for name, score in evaluator.scores().items()
            if np.ndim(score) == 0
        ]
        hint = "It must be a score of one of evaluation.evaluators."
        _require_choice("best_metric", self.best_metric, numbers, hint)


def _require_choice(field: str, value: str, choices: Collection[str], hint: str = "") -> None:
    if value not in choices:
        raise unknown(f"evaluation.{field}", value, choices, hint)
