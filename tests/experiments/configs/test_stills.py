"""The still-image configs: the supplement's settings, and that the quick recipes learn."""

import json

import pytest
from PIL import Image

import experiments
import gswm_jax
from experiments.evaluators import stills
from experiments.training.history import read_history
from experiments.training.schedule import Schedule
from gswm_datasets import SceneDataConfig, open_scenes
from gswm_datasets.scenes import VARIANTS
from gswm_jax import InputError
from tests.trained import untrained


@pytest.mark.parametrize("kind", ["gmioo", "air", "nem"])
def test_every_variant_has_the_supplements_settings(kind):
    for name in VARIANTS:
        config = experiments.get_config(f"{kind}:{name}")
        schedule, digits = Schedule.from_dict(config.train.to_dict()), "digits" in name
        epochs = round(schedule.steps * schedule.batch_size / config.data.train_images)
        found = schedule.batch_size, epochs, schedule.phases[0].learning_rate, config.model.sigma
        if kind == "nem":
            assert found == (32, 50, 5e-4 if digits else 1e-3, 0.25)
            assert (config.model.regulariser, config.model.whiten) == (0.2 if digits else 1, digits)
        else:
            assert found == (128, 100, 1e-4, 0.3)
        assert config.model.channels == (1 if "gray" in name else 3)
        assert not config.model.narrow


def test_a_mistyped_variant_is_corrected():
    with pytest.raises(InputError, match="Did you mean 'digits_rgb2_separate'"):
        experiments.get_config("air:digit_rgb2_separate")


def short(name, steps, folder):
    config = experiments.get_config(name)
    config.data.update(train_images=500, evaluation_images=32, cache=str(folder / "cache"))
    config.evaluation.update(four_object_slots=(), figure_images=2)
    config.train.update(batch_size=8, log_every=50)
    config.train.phases.all.update(until=steps, decay=0.3)
    return config


def test_nem_learns_to_group_shapes_from_tfds(tmp_path):
    config = short("nem_quick", 250, tmp_path)
    config.data.source = "tfds"
    experiments.train(config, tmp_path / "run")
    scores = json.loads((tmp_path / "run/evaluation.json").read_text())
    assert scores["ami"] > 0.85 and scores["layer_mse"] < 0.005
    assert "count_confusion" in (tmp_path / "run/report.html").read_text()


def test_air_learns_from_a_folder_of_larger_images(tmp_path):
    data = open_scenes(SceneDataConfig("shapes_rgb1_separate", "simulator", train_images=250))
    (tmp_path / "images").mkdir()
    for index, scene in enumerate(data.episodes("train")):
        picture = Image.fromarray(scene["video"][0]).resize((96, 96), Image.Resampling.NEAREST)
        picture.save(tmp_path / f"images/{index}.png")
    config = short("air_quick:images", 250, tmp_path)
    config.data.path = str(tmp_path / "images")
    experiments.train(config, tmp_path / "run")

    losses = [line["loss"] for line in read_history(tmp_path / "run") if "loss" in line]
    assert losses[-1] < losses[0] - 100
    model = gswm_jax.load(tmp_path / "run")
    scores = stills.score(model, data.episodes("test"), stills.StillEvaluationConfig(), limit=32)
    assert scores["ami"] > 0.9 and scores["layer_mse"] < 0.005


def test_a_model_of_videos_is_refused(tmp_path):
    untrained.model().save(tmp_path / "video.safetensors")
    with pytest.raises(InputError, match="a model of videos"):
        experiments.evaluate("smoke_stills", tmp_path / "run", str(tmp_path / "video.safetensors"))
