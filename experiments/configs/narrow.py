"""What every narrow G-SWM's recipe starts from. docs/model.md says why each part is there."""

import dataclasses
from typing import Any

from ml_collections import ConfigDict

from experiments.configs.base import phase, video_config
from experiments.evaluators import EvaluationConfig
from gswm_datasets import DataConfig
from gswm_jax.models.gswm import NARROW, GSWMConfig

PRIOR = ("prior_memory", "propagation/prior")
SINGLE_FRAME = ("image_encoder", "discovery", "decoder")

MODEL = dataclasses.replace(
    NARROW,
    select_first=True,
    discovery_dropout=0.7,
    # Paying for presence in every frame would end the tracks of hidden objects.
    auxiliary_presence=False,
    misfit_limit=1.25,
    twin_overlap=0.3,
)

# At this price a wall or another scene is worth encoding, and an object at rest is not.
STILL_BACKGROUND: dict[str, Any] = {"still_background": True, "context_weight": 20.0}

Phase = dict[str, Any]


def background(until: int) -> Phase:
    """Learns what is usually at each pixel. Later phases hold it, or it would take the objects."""
    alone = {"objective": "median_background", "trainable": ("context",)}
    return phase(until, 5e-3, decay=0.05, warmup=20, length=8, **alone)


def find(until: int) -> Phase:
    """Finds objects in single frames."""
    return phase(until, 2e-3, warmup=50, objective="guided_bound", trainable=SINGLE_FRAME)


def follow(until: int, length: int, **fields: Any) -> Phase:
    """Follows them through short clips."""
    return phase(until, 1.5e-3, decay=0.02, warmup=100, length=length, **fields)


def forecast(until: int, learning_rate: float, **fields: Any) -> Phase:
    """Trains the prior alone, from new weights: what the bound leaves can be a worse start."""
    prior_alone = {"objective": "forecast", "trainable": PRIOR, "restart": True}
    return phase(until, learning_rate, decay=0.02, warmup=30, **prior_alone | fields)


def narrow_config(
    model: GSWMConfig, data: DataConfig, evaluation: EvaluationConfig, **phases: Phase
) -> ConfigDict:
    quick = {"optimiser": "muon", "beta2": 0.99, "steps_per_call": 10, "validate_every": 500}
    return video_config(model, data, evaluation, phases=phases, **quick)
