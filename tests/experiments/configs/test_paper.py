"""The published experiments: their settings, and a few steps of each kind at reduced size."""

import jax
import numpy as np
import pytest
from ml_collections import ConfigDict

import experiments
from experiments.configs import paper
from experiments.configs.base import phase
from experiments.training.history import read_history
from experiments.training.schedule import Schedule
from gswm_jax.models import gswm
from gswm_jax.records import from_dict

EVENS = list(range(2, 21, 2))
# Learning rate, steps, clip lengths, steps at each length, steps of background alone.
BALLS, MAZE = (1e-4, 160_000, EVENS, 10_000, 0), (5e-5, 500_000, [1, *EVENS[:5]], 10_000, 500)
SINGLE_BALL = (1e-4, 100_000, [2, 4, 6, 8, 9], 1_000, 0)
RELEASED = {
    **dict.fromkeys(["balls_interaction", "balls_occlusion", "balls_two_layer"], BALLS),
    **dict.fromkeys(["single_ball", "single_ball_deter"], SINGLE_BALL),
    **dict.fromkeys(["maze", "maze_no_aoe", "maze_no_mu", "maze_no_sa"], MAZE),
    **dict.fromkeys(["obj3d", "objects_3d"], (1e-4, 1_000_000, EVENS, 10_000, 0)),
    "balls_two_layer_dense": (1e-4, 120_000, EVENS, 10_000, 0),
}


@pytest.mark.parametrize("name", paper.EXPERIMENTS)
def test_the_settings_are_the_released_ones(name):
    rate, steps, lengths, milestone, background_only = RELEASED[name]
    config = experiments.get_config(name)
    schedule = Schedule.from_dict(config.train.to_dict())
    assert (schedule.steps, schedule.batch_size, schedule.clip_norm) == (steps, 16, 1.0)
    for step in (0, 499, 500, milestone - 1, milestone, 3 * milestone, steps - 1):
        now = schedule.phase_before(step + 1)
        assert now.length == lengths[min(step // milestone, len(lengths) - 1)]
        assert now.objective == ("background" if step < background_only else "bound")
        assert float(now.rate(step)) == pytest.approx(rate)
    assert from_dict(gswm.GSWMConfig, config.model.to_dict(), "") == gswm.preset(config.preset)


def test_sigma_and_the_size_prior_anneal():
    sigma, size = gswm.preset("maze").sigma, gswm.preset("obj3d").size_prior
    np.testing.assert_allclose(sigma(np.array([0, 60_000, 65_000, 10**6])), [0.1, 0.1, 0.55, 1])
    np.testing.assert_allclose(size(np.array([0, 5_000, 10**6])), [-1.5, -1.625, -1.75])


def reduced(name):
    """Light networks and short clips. The recordings test the paper's own networks."""
    config = experiments.get_config(name)
    for field, value in vars(gswm.NARROW).items():
        if field.endswith(("encoder", "decoder")):
            config.model[field] = value
        elif field in ("memory_size", "hidden_size", "embedding_size"):
            config.model[field] = 16
    config.model.update(grid=(2, 2), slots=2, glimpse_size=8, what_size=4)
    config.data.update(
        source="simulator", frame_size=(24, 32), train_episodes=4, evaluation_episodes=1
    )
    config.evaluation.update(tracked_frames=8, imagined_steps=4, samples=2, sampled_steps=4)
    config.evaluation.update(figure_episodes=1, figure_steps=4)
    first = min(config.train.phases.to_dict().values(), key=lambda fields: fields["until"])
    phases = {"first": first | {"until": 2}}
    if first["objective"] == "background":
        phases["objects"] = phase(4, 1e-4, length=1)
    config.train.update(batch_size=2, log_every=1)
    config.train.phases = ConfigDict(phases)
    return config


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("single_ball_deter", ["mode_left", "mode_neither", "mota"]),
        ("maze", ["corridor_share_by_step", "speed_share", "psnr_by_step"]),
        ("objects_3d", ["foreground_ari", "ssim_by_step"]),
    ],
)
def test_each_kind_trains_and_is_scored(name, scores, tmp_path):
    config = reduced(name)
    model = experiments.train(config, tmp_path)
    losses = [line["loss"] for line in read_history(tmp_path) if "loss" in line]
    assert len(losses) == 2 * len(config.train.phases)
    assert np.isfinite(losses).all()
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(model.variables))
    evaluation = (tmp_path / "evaluation.json").read_text()
    assert [score for score in scores if f'"{score}"' not in evaluation] == []
    assert "data:image/" in (tmp_path / "report.html").read_text()
