"""Finds the term of the loss that keeps a run from making finite steps."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from experiments.training.step import Metrics, Stepper, TrainState, replicate
from experiments.training.task import Losses, Objective

MAX_SKIPPED_STEPS = 20


def culprit(
    state: TrainState,
    batch: Any,
    metrics: Metrics,
    objective: Objective,
    stepper_for: Callable[[Objective], Stepper],
) -> str:
    """Takes the state after a skipped step, with that step's batch and metrics."""
    terms = [name for name in metrics if name.startswith("loss/")]
    if names := [name for name in terms if not math.isfinite(metrics[name])]:
        return " and ".join(names)

    before = jax.device_get(state).replace(step=np.int32(int(state.step) - 1))

    # Each term is compiled alone, since weighting the others by zero would leave their NaN in.
    def fails_alone(name: str) -> bool:
        stepper = stepper_for(_only(objective, name.removeprefix("loss/")))
        return not math.isfinite(stepper(replicate(before), [batch])[1]["gradient_norm"])

    if names := list(filter(fails_alone, terms)):
        return f"The gradient of {' and '.join(names)}"
    return "A batch statistic" if math.isfinite(metrics["gradient_norm"]) else "The gradient"


def _only(objective: Objective, term: str) -> Objective:
    def alone(*arguments: Any) -> Losses:
        losses = objective(*arguments)
        return losses._replace(terms={term: losses.terms[term]})

    return alone
