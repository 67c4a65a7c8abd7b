"""Catches code that drifts from the shipped weights."""

import pytest

import gswm_jax
from experiments.evaluators import EvaluationConfig, evaluate
from gswm_datasets import DataConfig, open_dataset, sample_video


def test_the_ball_model_tracks_and_foresees_collisions():
    data = DataConfig("balls_interaction", source="simulator", evaluation_episodes=16)
    model, episodes = gswm_jax.load("balls_interaction_small"), open_dataset(data).episodes("test")
    scores = evaluate(model, episodes, EvaluationConfig(tracked_frames=50, imagined_steps=10))
    assert scores["mota"] > 0.95
    assert scores["coverage"] > 0.95
    # This baseline knows the true state and the walls, so only collisions can beat it.
    assert scores["med10"] < 0.75 * scores["med10_wall_bounces"]


def test_balls_stay_visible_to_the_end_of_a_video_and_of_a_future():
    """Boxes can be right while the pictures fade, if depth drifts into the renderer's floor."""
    model, video = gswm_jax.load("balls_interaction_small"), sample_video("balls_interaction")
    for result in (model.track(video), model.imagine(video[:10], steps=90)):
        assert result.frames[-1].mean() == pytest.approx(video[-1].mean() / 255, rel=0.3)


def test_a_ball_that_vanishes_is_dropped_at_once():
    model, video = gswm_jax.load("balls_interaction_small"), sample_video("balls_interaction")[:8]
    video[5:] = 0
    assert (model.track(video).presence > 0.5).sum(axis=1).tolist() == [3] * 5 + [0] * 3
