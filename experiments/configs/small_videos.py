"""The recipes of the shipped models of bouncing balls. docs/results.md has their scores.

python -m experiments.main --config=balls_interaction_small
"""

import dataclasses

from ml_collections import ConfigDict

from experiments.configs import narrow
from experiments.evaluators import EvaluationConfig
from gswm_datasets import DataConfig
from gswm_jax.models.gswm import GSWMConfig, Ramp

_BALLS = dataclasses.replace(
    narrow.MODEL,
    interaction="ContactInteraction",
    momentum=True,
    position_step=0.4,
    proposal_margin=(0.15, 0.2),
)
# In a fine grid, a ball that peeps out behind another has a cell to itself.
_HIDING = dataclasses.replace(_BALLS, grid=(8, 8), colour_tolerance=0.5)


def balls_interaction() -> ConfigDict:
    return _recipe("balls_interaction", _BALLS, objects=3, ends=(800, 2000, 8000), length=4)


def balls_occlusion() -> ConfigDict:
    # Colour does not say which ball is in front, so depth is read anew as they meet.
    model = dataclasses.replace(_HIDING, depth_step=3.0, depth_decay=0.5)
    config = _recipe("balls_occlusion", model, objects=3, ends=(1500, 3500, 5000), length=5)
    config.train.phases.forecast.restart = False
    return config


def balls_two_layer() -> ConfigDict:
    model = dataclasses.replace(_HIDING, slots=8)
    return _recipe("balls_two_layer", model, objects=6, ends=(1000, 4000, 5500), length=6)


def balls_two_layer_dense() -> ConfigDict:
    model = dataclasses.replace(
        _HIDING,
        slots=19,
        glimpse_size=12,
        size_prior=Ramp.constant(-1.63),
        proposal_margin=(0.12, 0.17),
        conditioning_std=0.06,
    )
    config = _recipe("balls_two_layer_dense", model, objects=16, ends=(1000, 4500, 6500), length=6)
    config.train.batch_size = 8
    config.train.phases.forecast.restart = False
    return config


def _recipe(
    data: str, model: GSWMConfig, objects: int, ends: tuple[int, int, int], length: int
) -> ConfigDict:
    find, follow, forecast = ends
    tracks = {"slots": objects, "clips": 4000, "length": 14, "lead": 10, "batch_scale": 2}
    return narrow.narrow_config(
        model,
        DataConfig(data, source="simulator"),
        EvaluationConfig(batch_size=32, validation_episodes=64),
        find=narrow.find(find),
        follow=narrow.follow(follow, length),
        forecast=narrow.forecast(forecast, 5e-3, **tracks),
    )
