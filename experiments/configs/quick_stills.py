"""Narrow models of still images, which learn in minutes. docs/stills.md has their scores.

python -m experiments.main --config=gmioo_quick
python -m experiments.main --config=air_quick:shapes_rgb3_separate
python -m experiments.main --config=gmioo_quick:images --config.data.path=PATH
"""

import dataclasses

from ml_collections import ConfigDict

from experiments.configs.base import phase
from experiments.configs.stills import still_config
from experiments.evaluators.stills import StillEvaluationConfig
from gswm_jax.models import air as air_model
from gswm_jax.models import gmioo as gmioo_model
from gswm_jax.models import nem as nem_model
from gswm_jax.stills.config import StillConfig


def gmioo(variant: str = "shapes_rgb1_occluded") -> ConfigDict:
    return narrow_config("gmioo", gmioo_model.NARROW, variant, steps=5000, batch_size=16)


def air(variant: str = "shapes_rgb1_separate") -> ConfigDict:
    return narrow_config("air", air_model.NARROW, variant, steps=4000, batch_size=16)


def nem(variant: str = "shapes_rgb1_separate") -> ConfigDict:
    return narrow_config("nem", nem_model.NARROW, variant, steps=2000, batch_size=8)


def smoke() -> ConfigDict:
    """Checks an installation in about a minute. It learns next to nothing."""
    model = dataclasses.replace(
        gmioo_model.NARROW, hidden_size=16, iterations=0, reorder=False, background="known"
    )
    config = narrow_config("gmioo", model, "shapes_rgb1_occluded", steps=40, batch_size=8)
    config.data.update(train_images=250, evaluation_images=16)
    config.evaluation.update(four_object_slots=(4,), figure_images=2)
    config.train.update(log_every=10, validate_every=20, checkpoint_every=20)
    return config


def narrow_config(
    kind: str, model: StillConfig, variant: str, steps: int, batch_size: int
) -> ConfigDict:
    config = still_config(
        kind,
        model,
        variant,
        StillEvaluationConfig(),
        phases={"all": phase(steps, 3e-3, decay=0.02, warmup=50)},
        batch_size=batch_size,
        beta2=0.99,
        steps_per_call=10,
        validate_every=500,
        checkpoint_every=500,
    )
    config.data.update(source="simulator", evaluation_images=2000)
    return config
