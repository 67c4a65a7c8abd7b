"""The recipes of the shipped models whose futures branch, or whose objects have a background.

python -m experiments.main --config=maze_small
python -m experiments.main --config=maze_small:no_sa

docs/results.md has their scores.
"""

import dataclasses

from ml_collections import ConfigDict

from experiments.configs import narrow
from experiments.evaluators import EvaluationConfig
from gswm_datasets import DataConfig
from gswm_jax.errors import choose
from gswm_jax.models.gswm import Ramp

_ON_A_BACKGROUND = dataclasses.replace(
    narrow.MODEL, background=True, grid=(8, 8), conditioning_std=0.06, **narrow.STILL_BACKGROUND
)
_SAMPLED = EvaluationConfig(observed_frames=5, batch_size=32, best_mode="max")


def single_ball(variant: str = "full") -> ConfigDict:
    has_state = choose({"full": True, "deter": False}, variant, "variant")
    model = dataclasses.replace(
        narrow.MODEL,
        slots=2,
        position_step=0.5,
        proposal_margin=(0.25, 0.35),
        size_prior=Ramp.constant(-1.25),
    )
    if has_state:
        model = dataclasses.replace(model, prior="BranchingPrior")
        # The odds of a branch are only as good as the count of clips that took it.
        last = narrow.forecast(
            2200, 3e-3, objective="sampled_forecast", length=9, clips=8000, batch_scale=4
        )
    else:
        model = dataclasses.replace(model, state_size=0)
        # A forecast fits only the scales of a state, so here the bound fits those of the moves.
        last = narrow.forecast(2200, 3e-3, objective="bound", length=9)
    evaluation = dataclasses.replace(
        _SAMPLED, evaluators=("tracking", "modes"), samples=50, best_metric="mode_rarer"
    )
    return narrow.narrow_config(
        model,
        DataConfig("single_ball", source="simulator"),
        evaluation,
        find=narrow.find(400),
        follow=narrow.follow(1200, length=4),
        forecast=last,
    )


def maze(variant: str = "full") -> ConfigDict:
    sees_walls = choose({"full": True, "no_sa": False}, variant, "variant")
    model = dataclasses.replace(
        _ON_A_BACKGROUND,
        prior="BranchingPrior",
        context_size=32,
        environment="crop" if sees_walls else "none",
        environment_margin=0.28,
        posterior_environment=False,
        glimpse_size=12,
        size_prior=Ramp.constant(-1.7),
        position_step=0.4,
        proposal_margin=(0.2, 0.25),
        colour_tolerance=0.5,
        depth_step=3.0,
        depth_decay=0.5,
    )
    trainable = (*narrow.PRIOR, "environment_encoder") if sees_walls else narrow.PRIOR
    tracks = {"slots": 4, "clips": 4000, "length": 14, "lead": 6, "batch_scale": 2}
    evaluation = dataclasses.replace(
        _SAMPLED, evaluators=("tracking", "corridors"), best_metric="corridor_share"
    )
    return narrow.narrow_config(
        model,
        DataConfig("maze", source="simulator"),
        evaluation,
        background=narrow.background(1000),
        find=narrow.find(1800),
        follow=narrow.follow(3300, length=5, frozen=("context",)),
        forecast=narrow.forecast(
            4500, 3e-3, objective="sampled_forecast", trainable=trainable, **tracks
        ),
    )


def objects_3d() -> ConfigDict:
    model = dataclasses.replace(
        _ON_A_BACKGROUND,
        second_look=True,
        slots=7,
        what_size=16,
        hidden_size=128,
        sigma=Ramp.constant(0.07),
        size_prior=Ramp.constant(-1.5),
        size_prior_std=0.12,
        size_step=0.0,
        momentum=True,
        position_step=0.15,
        proposal_margin=(0.05, 0.1),
        colour_tolerance=0.3,
        # Boxes take in shadows, so those of neighbours overlap more.
        duplicate_overlap=0.4,
        rejection_overlap=0.4,
        twin_overlap=0.5,
    )
    evaluation = EvaluationConfig(
        evaluators=("tracking", "reconstruction", "frames", "segmentation"),
        discover="every",  # the launched sphere often starts out of view
        batch_size=32,
        best_metric="imagined_mse",
    )
    return narrow.narrow_config(
        model,
        DataConfig("objects_3d", train_episodes=1500),
        evaluation,
        background=narrow.background(600),
        find=narrow.find(2500),
        follow=narrow.follow(5000, length=4, frozen=("context",)),
        forecast=narrow.forecast(
            6500, 4e-3, clips=3000, length=16, lead=8, batch_scale=2, late_arrivals=True
        ),
    )
