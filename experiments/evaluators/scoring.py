"""Scores a model on a split."""

import dataclasses
import math
from typing import Any, get_args

import numpy as np

from experiments.evaluators.catalog import start_evaluators
from experiments.evaluators.config import EvaluationConfig
from experiments.evaluators.evaluator import Run
from experiments.evaluators.predictor import Predictor
from experiments.evaluators.trials import run_trials
from gswm_datasets.dataset import Episodes
from gswm_jax.errors import InputError


def evaluate(
    model: Predictor, episodes: Episodes, config: EvaluationConfig, *, limit: int | None = None
) -> dict[str, Any]:
    """Scores the first `limit` episodes, or all, holding one batch at a time.

    The result is flat and safe for JSON: numbers, lists for curves, and None for what is
    undefined. An evaluator is left out if no episode has the truth that it needs.
    """
    count = len(episodes) if limit is None else min(limit, len(episodes))
    if count < 1:
        raise InputError("there are no episodes to evaluate")
    evaluators = start_evaluators(config.evaluators)
    batch_size = min(config.batch_size, count)
    applied = set()
    counts: dict[Run, int] = {}
    for first in range(0, count, batch_size):
        batch = [episodes[index] for index in range(first, min(first + batch_size, count))]
        # Episodes can begin alike, so each batch needs noise of its own.
        seed = int(np.random.default_rng([config.seed, first]).integers(2**31))
        for run in get_args(Run):
            sharing = [e for e in evaluators if e.run == run and any(map(e.applies_to, batch))]
            if not sharing:
                continue
            applied.update(sharing)
            trials = run_trials(run, model, batch, config, batch_size=batch_size, seed=seed)
            counts[run] = counts.get(run, 0) + len(trials)
            for evaluator in sharing:
                for trial in trials:
                    if evaluator.applies_to(trial.truth):
                        evaluator.add(trial)

    scores: dict[str, Any] = {f"{run}_episodes": trials for run, trials in counts.items()}
    for evaluator in filter(applied.__contains__, evaluators):
        scores |= {name: _for_json(score) for name, score in evaluator.scores().items()}
    return scores


def validate(model: Predictor, episodes: Episodes, config: EvaluationConfig) -> dict[str, Any]:
    """A short `evaluate` for use during training: few episodes and steps, and no curves."""
    short = dataclasses.replace(
        config,
        tracked_frames=config.validation_tracked_frames,
        imagined_steps=config.validation_imagined_steps,
    )
    scores = evaluate(model, episodes, short, limit=config.validation_episodes)
    if config.best_metric not in scores:
        raise InputError(
            f"evaluation.best_metric is {config.best_metric!r}, but the data lacks its truth;"
            " use 'imagined_mse', from the 'frames' evaluator"
        )
    return {name: score for name, score in scores.items() if not isinstance(score, list)}


def _for_json(score: int | float | np.ndarray) -> Any:
    if isinstance(score, np.ndarray):
        return [_for_json(value) for value in score.tolist()]
    return score if math.isfinite(score) else None
