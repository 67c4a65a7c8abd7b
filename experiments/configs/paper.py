"""The eleven published experiments, at the settings of the authors' release.

python -m experiments.main --config=balls_interaction

These take days on a CPU. None has been trained to its end with this code.
"""

import dataclasses

from ml_collections import ConfigDict

from experiments.configs.base import phase, video_config
from experiments.evaluators import EvaluationConfig
from gswm_datasets import DataConfig
from gswm_jax.models import gswm


@dataclasses.dataclass(frozen=True)
class _Experiment:
    data: str
    steps: int
    evaluation: EvaluationConfig = dataclasses.field(default_factory=EvaluationConfig)
    lengths: tuple[int, ...] = tuple(range(2, 21, 2))
    steps_per_length: int = 10_000
    learning_rate: float = 1e-4
    background_only_steps: int = 0


_BY_FRAMES = EvaluationConfig(best_metric="imagined_mse", evaluators=("frames",))
_SINGLE_BALL = _Experiment(
    "single_ball",
    100_000,
    dataclasses.replace(
        _BY_FRAMES,
        evaluators=("tracking", "reconstruction", "frames", "modes"),
        observed_frames=5,
        best_metric="mode_rarer",
        best_mode="max",
    ),
    lengths=(2, 4, 6, 8, 9),
    steps_per_length=1_000,
)
_MAZE = _Experiment(
    "maze",
    500_000,
    dataclasses.replace(
        _BY_FRAMES, evaluators=("tracking", "frames", "corridors"), observed_frames=5
    ),
    lengths=(1, 2, 4, 6, 8, 10),
    learning_rate=5e-5,
    background_only_steps=500,
)
_BLOCKS = _Experiment(
    "obj3d",
    1_000_000,
    dataclasses.replace(_BY_FRAMES, evaluators=("reconstruction", "frames", "segmentation")),
)

EXPERIMENTS = {
    "balls_interaction": _Experiment("balls_interaction", 160_000),
    "balls_occlusion": _Experiment("balls_occlusion", 160_000),
    "balls_two_layer": _Experiment("balls_two_layer", 160_000),
    "balls_two_layer_dense": _Experiment("balls_two_layer_dense", 120_000),
    "single_ball": _SINGLE_BALL,
    "single_ball_deter": _SINGLE_BALL,
    "maze": _MAZE,
    "maze_no_aoe": _MAZE,
    "maze_no_mu": _MAZE,
    "maze_no_sa": _MAZE,
    "obj3d": _BLOCKS,
    # The same experiment on this project's ray-traced scenes, in place of the authors' files.
    "objects_3d": dataclasses.replace(_BLOCKS, data="objects_3d"),
}


def get_config(name: str) -> ConfigDict:
    experiment = EXPERIMENTS[name]
    rate, lengths = experiment.learning_rate, experiment.lengths
    ends = [experiment.steps_per_length * index for index in range(1, len(lengths))]
    phases = {
        f"length_{length}": phase(until, rate, length=length)
        for length, until in zip(lengths, [*ends, experiment.steps], strict=True)
    }
    if until := experiment.background_only_steps:
        phases["background"] = phase(until, rate, objective="background", length=lengths[0])
    preset = "obj3d" if name == "objects_3d" else name
    data = DataConfig(experiment.data)
    config = video_config(gswm.preset(preset), data, experiment.evaluation, phases=phases)
    config.preset = preset
    return config
