"""The fields that configs have. A config is its differences from these."""

import dataclasses
from typing import Any

from ml_collections import ConfigDict, config_dict

from experiments.evaluators import EvaluationConfig
from experiments.tasks.video import VideoTask
from experiments.training.schedule import Phase, Schedule
from gswm_datasets import DataConfig
from gswm_jax.models.gswm import GSWMConfig
from gswm_jax.records import defaults_of


def phase(until: int, learning_rate: float, **fields: Any) -> dict[str, Any]:
    """One entry of `train.phases`; see `Phase` for the fields."""
    return defaults_of(Phase) | {"until": until, "learning_rate": learning_rate} | fields


def base_config(task: type, model: Any, data: Any, evaluation: Any, **train: Any) -> ConfigDict:
    """Takes dataclasses for the sections, and the fields of `Schedule`."""
    sections = {"model": model, "data": data, "evaluation": evaluation}
    config = ConfigDict({name: dataclasses.asdict(value) for name, value in sections.items()})
    config.name = ""
    config.seed = 0
    config.task = task
    config.section_types = {name: type(value) for name, value in sections.items()}
    config.data_files = ""  # filled in from data.path, since other files would split differently
    config.complete = None  # a function that fills in fields from others, after overrides
    config.train = ConfigDict(defaults_of(Schedule) | train)
    config.train.steps = config_dict.placeholder(int)  # by default, to the last phase's end
    return config


def video_config(
    model: GSWMConfig, data: DataConfig, evaluation: EvaluationConfig, **train: Any
) -> ConfigDict:
    config = base_config(VideoTask, model, data, evaluation, **train)
    config.model.frame_size = config.data.get_oneway_ref("frame_size")
    config.preset = ""  # of an authors' checkpoint given as a model
    config.parts = ()  # classes that `model` names, beyond the built-in ones
    config.losses = ()  # functions of (bound, video) that each add a term for every example
    return config
