"""The recipes of the shipped still-image models. docs/results.md has their scores.

python -m experiments.main --config=gmioo_shapes_small
"""

from ml_collections import ConfigDict

from experiments.configs import quick_stills
from gswm_datasets import SceneDataConfig


def air_shapes() -> ConfigDict:
    return _scored_in_full(quick_stills.air())


def nem_shapes() -> ConfigDict:
    config = _scored_in_full(quick_stills.nem())
    config.evaluation.four_object_slots = (4,)  # N-EM fails with more components than it knows
    return config


def _scored_in_full(config: ConfigDict) -> ConfigDict:
    config.data.evaluation_images = SceneDataConfig.evaluation_images
    return config
