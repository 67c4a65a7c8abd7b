"""A narrow G-SWM on colliding balls.

python -m experiments.main --config=quickstart
"""

from ml_collections import ConfigDict

from experiments.configs.base import phase, video_config
from experiments.evaluators import EvaluationConfig
from gswm_datasets import DataConfig
from gswm_jax.models.gswm import NARROW

PRIOR = ("prior_memory", "propagation/prior")
SINGLE_FRAME = ("image_encoder", "discovery", "decoder")


def get_config() -> ConfigDict:
    phases = {
        "find": phase(2000, 1e-3, warmup=100, trainable=SINGLE_FRAME, slots=8),
        "follow": phase(4000, 1e-3, warmup=100, length=3),
        "keep": phase(5000, 1e-3, decay=0.05, length=8),
        "forecast": phase(
            8000,
            2e-3,
            decay=0.02,
            warmup=100,
            objective="forecast",
            trainable=PRIOR,
            batch_scale=2,
            length=16,
            slots=4,
            clips=6000,
        ),
    }
    return video_config(
        NARROW,
        DataConfig("balls_interaction", source="simulator"),
        EvaluationConfig(batch_size=32),
        phases=phases,
        beta2=0.99,
        steps_per_call=10,
        validate_every=1000,
    )
