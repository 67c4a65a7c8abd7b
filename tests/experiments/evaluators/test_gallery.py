import dataclasses

import pytest

from experiments.evaluators import EvaluationConfig, figures

CONFIG = EvaluationConfig(observed_frames=3, samples=2, figure_steps=4)


@pytest.mark.parametrize("truth", [True, False])
def test_every_figure_is_a_moving_animation(oracle, make_episodes, truth):
    gallery = figures(oracle(), make_episodes(30, 5, 30, truth=truth), CONFIG)
    lengths = {figure.title: len(figure.picture) for figure in gallery}
    assert lengths == {"Tracking": 4, "Imagination": 3 + 4, "Sampled futures": 4, "Layers": 4}
    assert all((figure.picture[-1] != figure.picture[-2]).any() for figure in gallery)


def test_short_episodes_are_only_tracked_and_figures_can_be_turned_off(oracle, make_episodes):
    episodes = make_episodes(3)
    assert [f.title for f in figures(oracle(), episodes, CONFIG)] == ["Tracking", "Layers"]
    assert figures(oracle(), episodes, dataclasses.replace(CONFIG, figure_episodes=0)) == []
