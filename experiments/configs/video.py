"""A narrow G-SWM with a background, for your own videos.

python -m experiments.main --config=video --config.data.path=PATH --config.data.object_size=24

The settings that matter are under `data`; docs/your-videos.md explains them.
"""

import dataclasses
import math
import statistics

from ml_collections import ConfigDict, config_dict

from experiments.configs import narrow
from experiments.evaluators import EvaluationConfig
from gswm_datasets import DataConfig
from gswm_jax import media
from gswm_jax.errors import InputError
from gswm_jax.models.gswm.config import MAX_SLOTS, Ramp

_OBJECT_PIXELS = 12  # what an object is shrunk to, when the frame size is automatic
_MOST_PIXELS = 112 * 112  # in such a frame
_SMALLEST_OBJECT = 3  # pixels at the model's resolution
_SPARE_SLOTS = 1  # so that all slots being full means something is wrong

# Model fields that follow from the object size, as multiples of its share of the frame.
_PER_OBJECT_SIZE = {"position_step": 1.2, "conditioning_std": 0.4}
_PROPOSAL_MARGIN = (0.4, 0.8)

_MODEL = dataclasses.replace(
    narrow.MODEL,
    what_size=16,
    sigma=Ramp.constant(0.1),
    second_look=True,
    size_step=0.0,
    momentum=True,
    discovery_dropout=0.5,
    twin_overlap=0.6,
    **narrow.STILL_BACKGROUND,
)


def get_config() -> ConfigDict:
    evaluation = EvaluationConfig(
        evaluators=("reconstruction", "frames"),
        observed_frames=5,
        imagined_steps=20,
        discover="every",
        best_metric="imagined_mse",
    )
    config = narrow.narrow_config(
        _MODEL,
        DataConfig("video", frame_size=(0, 0)),  # zeros choose it from the object size
        evaluation,
        background=narrow.background(600),
        find=narrow.find(1600),
        follow=narrow.follow(3100, length=4, frozen=("context",)),
        forecast=narrow.forecast(4100, 3e-3, length=12, clips=3000, late_arrivals=True),
    )
    config.data.object_size = 0.0  # in the video's own pixels; 0 is a fifth of its shorter side
    config.data.max_objects = 5
    config.data.background = True
    config.model.background = config.data.get_oneway_ref("background")
    for field in ("grid", "slots", "proposal_margin", *_PER_OBJECT_SIZE):
        config.model[field] = config_dict.placeholder(type(config.model[field]))
    for field in ("start", "end"):
        config.model.size_prior[field] = config_dict.placeholder(float)
    config.complete = complete
    return config


def complete(config: ConfigDict) -> None:
    """Turns the user's terms into model fields, leaving those that were set by hand."""
    data, model = config.data, config.model
    if not data.path:
        raise InputError("Give your videos with --config.data.path=PATH.")
    if not 1 <= data.max_objects <= MAX_SLOTS - _SPARE_SLOTS:
        raise InputError(f"data.max_objects must be from 1 to {MAX_SLOTS - _SPARE_SLOTS}.")
    height, width = statistics.mode(clip.size for clip in media.find_clips(data.path))
    size = data.object_size or min(height, width) / 5
    if not 0 < size < 0.9 * min(height, width):
        raise InputError(
            f"data.object_size is {size:g} pixels, which does not fit in {height} x {width} frames."
        )
    if not any(data.frame_size):
        scale = min(1, _OBJECT_PIXELS / size, math.sqrt(_MOST_PIXELS / (height * width)))
        data.frame_size = tuple(max(4 * round(side * scale / 4), 16) for side in (height, width))
    if (shrunk := size * data.frame_size[0] / height) < _SMALLEST_OBJECT:
        raise InputError(
            f"An object of {size:g} pixels would be {shrunk:.1f} in frames of {data.frame_size}, "
            f"and needs {_SMALLEST_OBJECT}. Raise data.frame_size, or crop the video."
        )

    share = size / math.sqrt(height * width)
    derived = {field: ratio * share for field, ratio in _PER_OBJECT_SIZE.items()}
    size_logit = math.log(size / (height - size))
    _fill(model.size_prior, start=size_logit, end=size_logit)
    _fill(
        model,
        grid=tuple(max(round(side / size), 1) for side in (height, width)),
        slots=data.max_objects + _SPARE_SLOTS,
        proposal_margin=tuple(ratio * share for ratio in _PROPOSAL_MARGIN),
        **derived,
    )
    if not model.background:
        config.train.phases.background.until = 0
        config.train.phases.follow.frozen = ()


def _fill(section: ConfigDict, **values: object) -> None:
    section.update({name: value for name, value in values.items() if section[name] is None})
