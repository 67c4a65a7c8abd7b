"""Checks an installation in about a minute. It learns next to nothing.

python -m experiments.main --config=smoke
"""

from ml_collections import ConfigDict

from experiments.configs import narrow, small_videos
from experiments.configs.base import phase


def get_config() -> ConfigDict:
    config = small_videos.balls_interaction()
    config.data.update(train_episodes=64, evaluation_episodes=4)
    config.evaluation.update(
        tracked_frames=20, imagined_steps=10, figure_episodes=1, figure_steps=10
    )
    config.model.misfit_limit = 0.0
    config.train.optimiser = "adam"  # which compiles sooner
    config.train.update(batch_size=8, log_every=10, validate_every=50, checkpoint_every=50)
    forecast = {"objective": "forecast", "trainable": narrow.PRIOR, "length": 6, "clips": 32}
    config.train.phases = ConfigDict(
        {"follow": phase(100, 1e-3, length=2), "forecast": phase(120, 1e-3, **forecast)}
    )
    return config
