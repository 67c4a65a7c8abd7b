"""Scores a model as the tables of GMIOO's supplement do."""

import functools
import itertools
from typing import Any

import numpy as np

from experiments.evaluators.sharding import score_batches
from experiments.evaluators.stills.config import StillEvaluationConfig
from experiments.evaluators.stills.measures import Measures, measure, pool
from gswm_datasets import Episode, Episodes, Scenes
from gswm_jax.trained import StillModel


def evaluate(model: StillModel, data: Scenes, config: StillEvaluationConfig) -> dict[str, Any]:
    """On the test split, then on four objects with each number of slots, as `four_k10/ami`."""
    scores = score(model, data.episodes("test"), config)
    if (four := data.four_objects()) is not None:
        for slots in config.four_object_slots:
            found = score(model, four, config, slots=slots)
            scores |= {f"four_k{slots}/{name}": value for name, value in found.items()}
    runs = config.sampled_runs
    scores["latents"] = f"sampled, {runs} run(s)" if runs else "means"
    return scores | ({"digits": data.digits} if data.digits else {})


def validate(model: StillModel, data: Scenes, config: StillEvaluationConfig) -> dict[str, Any]:
    return score(model, data.episodes("validation"), config, limit=config.validation_images)


def score(
    model: StillModel,
    episodes: Episodes,
    config: StillEvaluationConfig,
    *,
    slots: int | None = None,
    limit: int | None = None,
) -> dict[str, Any]:
    """Of the first `limit` images, or all, with one batch at a time on each device."""
    count = min(len(episodes), limit or len(episodes))

    def read(indices: range) -> list[Episode]:
        return [episodes[index] for index in indices]

    measure_batch = functools.partial(_measure_batch, config, slots)
    measured = score_batches(model, count, config.batch_size, read, measure_batch)
    return {"images": count} | pool(list(itertools.chain.from_iterable(measured)))


def _measure_batch(
    config: StillEvaluationConfig,
    slots: int | None,
    model: StillModel,
    batch: list[Episode],
    indices: range,
) -> list[Measures]:
    images = np.concatenate([episode["video"] for episode in batch])
    random = np.random.default_rng([config.seed, indices.start])
    seeds = random.integers(2**31, size=config.sampled_runs).tolist() or [None]
    scenes = (model.decompose(images, slots, seed=seed) for seed in seeds)
    return [measure(scene[n], truth) for scene in scenes for n, truth in enumerate(batch)]
