"""Scores a model on a split."""

import dataclasses
import functools
import itertools
import math
from typing import Any, get_args

import numpy as np

from experiments.evaluators.catalog import start_evaluators
from experiments.evaluators.config import EvaluationConfig
from experiments.evaluators.evaluator import Evaluator, Run
from experiments.evaluators.predictor import Predictor
from experiments.evaluators.sharding import score_batches
from experiments.evaluators.trials import run_trials
from gswm_datasets.dataset import Episode, Episodes
from gswm_jax.errors import InputError


def evaluate(
    model: Predictor, episodes: Episodes, config: EvaluationConfig, *, limit: int | None = None
) -> dict[str, Any]:
    """Scores the first `limit` episodes, or all, with one batch at a time on each device.

    The result is flat and safe for JSON: numbers, lists for curves, and None for what is
    undefined. An evaluator is left out if no episode has the truth that it needs.
    """
    count = len(episodes) if limit is None else min(limit, len(episodes))
    if count < 1:
        raise InputError("there are no episodes to evaluate")
    batch_size = min(config.batch_size, count)

    def read(indices: range) -> list[Episode]:
        return [episodes[index] for index in indices]

    score = functools.partial(_score_batch, config, batch_size)
    evaluators = start_evaluators(config.evaluators)
    applied: set[int] = set()
    counts: dict[Run, int] = {}
    for sums, trials in score_batches(model, count, batch_size, read, score):
        for index, evaluator in sums.items():
            evaluators[index].absorb(evaluator)
        applied.update(sums)
        counts |= {run: counts.get(run, 0) + more for run, more in trials.items()}

    scores: dict[str, Any] = {f"{run}_episodes": trials for run, trials in counts.items()}
    for index in sorted(applied):
        scores |= {name: _for_json(score) for name, score in evaluators[index].scores().items()}
    return scores


def _score_batch(
    config: EvaluationConfig,
    batch_size: int,
    model: Predictor,
    batch: list[Episode],
    indices: range,
) -> tuple[dict[int, Evaluator], dict[Run, int]]:
    """The evaluators that apply to a batch, by their position, and each run's number of trials."""
    evaluators = enumerate(start_evaluators(config.evaluators))
    applying = {index: e for index, e in evaluators if any(map(e.applies_to, batch))}
    # Episodes can begin alike, so each batch needs noise of its own.
    seed = int(np.random.default_rng([config.seed, indices.start]).integers(2**31))
    counts: dict[Run, int] = {}
    for run in get_args(Run):
        if sharing := [evaluator for evaluator in applying.values() if evaluator.run == run]:
            trials = run_trials(run, model, batch, config, batch_size=batch_size, seed=seed)
            counts[run] = len(trials)
            for evaluator, trial in itertools.product(sharing, trials):
                if evaluator.applies_to(trial.truth):
                    evaluator.add(trial)
    return applying, counts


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
