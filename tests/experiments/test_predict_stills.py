import dataclasses

import numpy as np
import pytest
from PIL import Image

import gswm_jax
from experiments.predict import predict
from experiments.predictions import Options
from gswm_datasets import SceneDataConfig, open_scenes
from gswm_jax import InputError
from tests.trained import untrained


@pytest.fixture(scope="module")
def model():
    return gswm_jax.load("gmioo_shapes_small")


@pytest.fixture(scope="module")
def images():
    scenes = open_scenes(SceneDataConfig("shapes_rgb1_occluded", "simulator")).episodes("test")
    return np.concatenate([scenes[index]["video"] for index in range(3)])


def test_each_image_gets_a_folder_and_earlier_results_are_not_read(model, images, tmp_path):
    Image.fromarray(images[0]).save(tmp_path / "1.png")
    Image.fromarray(images[1]).resize((96, 144)).save(tmp_path / "2.png")
    for options in (Options(), Options(overwrite=True)):
        folders = predict(model, str(tmp_path), str(tmp_path / "out"), options)
        assert [folder.name for folder in folders] == ["1_png", "2_png"]
    assert {path.name for path in folders[1].iterdir()} == {"scene.csv", "scene.npz", "scene.png"}
    boxes = np.load(folders[1] / "scene.npz")["boxes"]
    np.testing.assert_array_equal(boxes, model.decompose(tmp_path / "2.png").boxes, strict=True)


def test_an_array_of_images_is_one_result(model, images, tmp_path):
    np.save(tmp_path / "all.npy", images)
    options = Options(observe=2, formats=["npz"])
    (folder,) = predict(model, str(tmp_path / "all.npy"), str(tmp_path / "out"), options)
    shapes = np.load(folder / "scene.npz")["shapes"]
    np.testing.assert_array_equal(shapes, model.decompose(images[:2]).shapes)


def test_the_other_kinds_flags_are_refused(model, tmp_path):
    for each, flags in [(model, {"steps": 5}), (untrained.model(), {"slots": 5})]:
        with pytest.raises(InputError, match=f"--{next(iter(flags))} is not for"):
            predict(each, "anywhere", str(tmp_path), dataclasses.replace(Options(), **flags))
