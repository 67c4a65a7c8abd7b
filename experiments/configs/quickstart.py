"""A narrow G-SWM on colliding balls.

python -m experiments.main --config=quickstart
"""

import dataclasses

from ml_collections import ConfigDict

from experiments.configs.base import phase, video_config
from experiments.evaluators import EvaluationConfig
from gswm_datasets import DataConfig
from gswm_jax.models.gswm import NARROW

PRIOR = ("prior_memory", "propagation/prior")
SINGLE_FRAME = ("image_encoder", "discovery", "decoder")
MISFIT_LIMIT = 1.25


def get_config() -> ConfigDict:
    forecast = {"objective": "forecast", "trainable": PRIOR, "slots": 4, "clips": 4000}
    phases = {
        "find": phase(800, 2e-3, warmup=50, objective="guided_bound", trainable=SINGLE_FRAME),
        "follow": phase(2300, 1.5e-3, decay=0.02, warmup=100, length=4),
        "forecast": phase(5000, 3e-3, decay=0.02, warmup=30, batch_scale=2, length=14, **forecast),
    }
    return video_config(
        dataclasses.replace(NARROW, misfit_limit=MISFIT_LIMIT),
        DataConfig("balls_interaction", source="simulator"),
        EvaluationConfig(batch_size=32),
        phases=phases,
        optimiser="muon",
        beta2=0.99,
        steps_per_call=10,
        validate_every=500,
    )
