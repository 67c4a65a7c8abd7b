"""Catches code that drifts from the shipped weights."""

from pathlib import Path

import pytest

import experiments
import gswm_jax
from experiments.evaluators import EvaluationConfig, evaluate
from gswm_datasets import DataConfig, open_dataset, sample_video
from gswm_jax.models.gswm import GSWMConfig
from gswm_jax.records import from_dict


def shipped(data):
    model = gswm_jax.load(f"{data}_small")
    recipe = experiments.get_config(f"{data}_small")
    assert model.config == from_dict(GSWMConfig, recipe.model.to_dict())
    return model


def scores_by_its_recipe(data, episodes, **changes):
    protocol = experiments.get_config(f"{data}_small").evaluation.to_dict() | changes
    dataset = open_dataset(DataConfig(data, source="simulator", evaluation_episodes=episodes))
    return evaluate(shipped(data), dataset.episodes("test"), EvaluationConfig(**protocol))


@pytest.mark.parametrize(
    ("data", "mota", "med10"),
    [
        ("balls_interaction", 0.99, 0.2),
        ("balls_occlusion", 0.98, 0.15),
        ("balls_two_layer", 0.98, 0.3),
        ("balls_two_layer_dense", 0.97, 0.6),
    ],
)
def test_a_ball_model_tracks_late_arrivals_and_foresees_bounces(data, mota, med10):
    model = shipped(data)
    settings = DataConfig(data, source="simulator", evaluation_episodes=6, late_arrivals=True)
    protocol = EvaluationConfig(
        tracked_frames=60, observed_frames=60, imagined_steps=10, discover="every"
    )
    scores = evaluate(model, open_dataset(settings).episodes("test"), protocol)
    assert scores["mota"] > mota
    assert scores["coverage"] > 0.9
    assert scores["med10"] < med10


def test_the_single_ball_takes_both_branches_and_nothing_between():
    scores = scores_by_its_recipe("single_ball", 4, samples=250, evaluators=("modes",))
    assert scores["mode_rarer"] > 0.44
    assert scores["mode_neither"] <= 0.02


def test_maze_agents_keep_to_corridors_and_part_at_junctions():
    scores = scores_by_its_recipe("maze", 12, evaluators=("corridors",))
    assert scores["corridor_share"] > 0.8
    assert scores["speed_share"] == pytest.approx(1, abs=0.1)
    assert scores["parting_share"] == pytest.approx(scores["parting_share_truth"], abs=0.1)


def test_solids_are_parted_from_their_floor_and_foreseen():
    scores = scores_by_its_recipe("objects_3d", 6, tracked_frames=16, imagined_steps=10)
    assert scores["foreground_ari"] > 0.8
    assert scores["psnr10"] > scores["psnr10_repeat_last"] + 2


def test_every_shipped_file_is_within_3_mb():
    files = list((Path(gswm_jax.__file__).parent / "trained/weights").iterdir())
    assert len(files) == 11
    assert max(file.stat().st_size for file in files) <= 3_000_000


def test_balls_stay_visible_to_the_end_of_a_video_and_of_a_future():
    """Boxes can be right while the pictures fade, if depth drifts into the renderer's floor."""
    model, video = gswm_jax.load("balls_interaction_small"), sample_video("balls_interaction")
    for result in (model.track(video), model.imagine(video[:10], steps=90)):
        assert result.frames[-1].mean() == pytest.approx(video[-1].mean() / 255, rel=0.3)


def test_a_ball_that_vanishes_is_dropped_at_once():
    model, video = gswm_jax.load("balls_interaction_small"), sample_video("balls_interaction")[:8]
    video[5:] = 0
    assert (model.track(video).presence > 0.5).sum(axis=1).tolist() == [3] * 5 + [0] * 3
