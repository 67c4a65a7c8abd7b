"""Catches code that drifts from the shipped weights, and recipes that drift from their models."""

import dataclasses

import pytest

import experiments
import gswm_jax
from experiments.evaluators import stills
from gswm_datasets import SceneDataConfig, open_scenes

# On the first 100 test images, a little under what each model scores there.
FLOORS = {
    "gmioo_shapes_small": {"ami": 0.99, "oca": 0.97, "ooa": 0.98},
    "gmioo_digits_small": {"ami": 0.71, "oca": 0.68},
    "air_shapes_small": {"ami": 0.995, "oca": 0.97},
    "nem_shapes_small": {"ami": 0.99, "oca": 0.97},
}


@pytest.mark.parametrize("name", FLOORS)
def test_a_shipped_model_is_its_recipes_and_keeps_its_scores(name):
    model, recipe = gswm_jax.load(name), experiments.get_config(name)
    assert dataclasses.asdict(model.config) == recipe.model.to_dict()
    test = open_scenes(SceneDataConfig(**recipe.data.to_dict())).episodes("test")
    scores = stills.score(model, test, stills.StillEvaluationConfig(), limit=100)
    for metric, floor in FLOORS[name].items():
        assert scores[metric] >= floor, metric
