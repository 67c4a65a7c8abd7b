"""GMIOO, AIR and N-EM at the settings of GMIOO's supplement.

python -m experiments.main --config=gmioo:shapes_rgb1_occluded

These take days on a CPU. None has been trained to its end with this code.
"""

from typing import Any

from ml_collections import ConfigDict

from experiments.configs.base import base_config, phase
from experiments.evaluators.stills import StillEvaluationConfig
from experiments.tasks.stills import StillsTask
from gswm_datasets import SceneDataConfig
from gswm_datasets.scenes import FILES, VARIANTS
from gswm_datasets.scenes.config import MOST_IMAGES
from gswm_jax.errors import unknown
from gswm_jax.models.air import AIRConfig
from gswm_jax.models.gmioo import GMIOOConfig
from gswm_jax.models.nem import NEMConfig
from gswm_jax.stills.config import StillConfig

_UNCLIPPED = 1e9
_PAPER_EVALUATION = StillEvaluationConfig(validation_images=10_000)


def still_config(
    kind: str, model: StillConfig, variant: str, evaluation: StillEvaluationConfig, **train: Any
) -> ConfigDict:
    """For a generated variant, or for `images`: the files at `data.path`."""
    if variant != FILES and variant not in VARIANTS:
        raise unknown("variant", variant, (*VARIANTS, FILES))
    config = base_config(StillsTask, model, SceneDataConfig(variant), evaluation, **train)
    config.kind = kind
    config.model.frame_size = config.data.get_oneway_ref("frame_size")
    if variant == FILES:
        config.data.train_images = MOST_IMAGES
    else:
        config.model.channels = VARIANTS[variant].channels
    return config


def gmioo(variant: str) -> ConfigDict:
    return _published("gmioo", GMIOOConfig(), variant, 1e-4, batch_size=128, epochs=100)


def air(variant: str) -> ConfigDict:
    return _published("air", AIRConfig(), variant, 1e-4, batch_size=128, epochs=100)


def nem(variant: str) -> ConfigDict:
    model, rate = NEMConfig(), 1e-3
    if variant.startswith("digits"):
        model, rate = NEMConfig(regulariser=0.2, whiten=True), 5e-4
    return _published("nem", model, variant, rate, batch_size=32, epochs=50)


def _published(
    kind: str, model: StillConfig, variant: str, rate: float, batch_size: int, epochs: int
) -> ConfigDict:
    epoch = SceneDataConfig.train_images // batch_size
    return still_config(
        kind,
        model,
        variant,
        _PAPER_EVALUATION,
        phases={"all": phase(epochs * epoch, rate)},
        batch_size=batch_size,
        clip_norm=_UNCLIPPED,
        validate_every=epoch,
        checkpoint_every=epoch,
    )
