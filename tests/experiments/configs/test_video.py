"""The config for users' videos, which takes its settings in their terms."""

import json
import shutil

import jax
import numpy as np
import pytest

import experiments
import gswm_jax
from experiments import configs
from experiments.training.workdir import claim
from gswm_jax import media
from gswm_jax.errors import InputError


@pytest.fixture
def config(tmp_path):
    """A white square crosses a blue, wide frame."""
    frames = np.full((80, 60, 100, 3), (20, 40, 160), np.uint8)
    for time, frame in enumerate(frames):
        frame[20:44, 3 * time % 76 :][:, :24] = 255
    media.write_video(tmp_path / "a clip.mp4", frames)
    config = experiments.get_config("video")
    config.data.update(path=str(tmp_path / "a clip.mp4"), object_size=24.0, max_objects=1)
    return config


def test_the_model_follows_from_the_object_size(config):
    model = configs.resolve(config).model
    assert (model.frame_size, model.grid, model.slots) == ((32, 48), (2, 4), 2)
    assert 60 * jax.nn.sigmoid(model.size_prior.start) == pytest.approx(24)


def test_fields_set_by_hand_are_kept(config):
    config.data.update(frame_size=(40, 40), background=False)
    config.model.slots = 7
    resolved = configs.resolve(config)
    assert (resolved.model.frame_size, resolved.model.slots) == ((40, 40), 7)
    assert not resolved.model.background
    assert resolved.train.phases.background.until == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"path": ""}, "--config.data.path"),
        ({"object_size": 59.0}, "does not fit in 60 x 100"),
        ({"object_size": 2.0}, "Raise data.frame_size"),
        ({"max_objects": 0}, "data.max_objects"),
    ],
)
def test_impossible_settings_are_named(config, settings, message):
    config.data.update(settings)
    with pytest.raises(InputError, match=message):
        configs.resolve(config)


def test_the_first_phases_find_an_object_without_labels(config, tmp_path):
    config.train.phases.background.update(until=150, length=1)
    config.train.update(steps=450, batch_size=8, optimiser="adam")
    config.evaluation.update(figure_episodes=0)
    model = experiments.train(config, tmp_path / "run")

    (clip,) = media.find_clips(config.data.path)
    frames = clip.read()[[2, 12, 22], None]
    found = model.track(frames)
    assert (found.presence > 0.5).sum(axis=-1).tolist() == [[1], [1], [1]]
    centres = found.boxes[found.presence > 0.5][:, :2]
    np.testing.assert_allclose(centres, [[18, 32], [48, 32], [78, 32]], atol=4)
    assert json.loads((tmp_path / "run/evaluation.json").read_text())["psnr"] > 0


def test_a_model_of_stills_is_refused(config, tmp_path):
    with pytest.raises(InputError, match="model of still images"):
        experiments.evaluate(config, tmp_path / "run", "gmioo_shapes_small")


def test_a_run_does_not_go_on_once_its_files_have_changed(config, tmp_path):
    config.data.path = str(tmp_path)
    workdir = tmp_path / "run"
    claim(workdir, configs.resolve(config))
    (workdir / "checkpoints/10").mkdir(parents=True)
    claim(workdir, configs.resolve(config))
    shutil.copy(tmp_path / "a clip.mp4", tmp_path / "another.mp4")
    with pytest.raises(InputError, match=r"data_files is '1 file.* there and '2 file"):
        experiments.train(config, workdir)


def test_a_model_is_scored_only_at_its_own_stride(config, tmp_path):
    gswm_jax.load("balls_interaction_small").with_stride(3).save(tmp_path / "slow.safetensors")
    with pytest.raises(InputError, match="frame_stride=3"):
        experiments.evaluate(config, tmp_path / "run", tmp_path / "slow.safetensors")
