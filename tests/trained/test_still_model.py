import csv
import dataclasses
import io

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import gswm_jax
from gswm_datasets import SceneDataConfig, open_scenes
from gswm_jax import InputError, StillModel
from gswm_jax.models import nem
from gswm_jax.trained.compaction import compacted
from gswm_jax.trained.model_files import ModelFile, parse_model_file, write_model_file
from gswm_jax.trained.still_model import as_picture
from tests.stills import untrained

DATA = open_scenes(SceneDataConfig("shapes_rgb1_occluded", "simulator", evaluation_images=100))


@pytest.fixture(scope="module")
def model():
    return gswm_jax.load("gmioo_shapes_small")


@pytest.fixture(scope="module")
def images():
    return np.concatenate([scene["video"] for scene in DATA.episodes("test")])[:40]


def two_squares():
    """A red square outline in front of a green one, in a wide picture."""
    image = np.zeros((48, 48, 3), np.uint8)
    outline = np.ones((14, 14), bool)
    outline[4:-4, 4:-4] = False
    image[10:24, 8:22][outline], image[17:31, 15:29][outline] = (0, 255, 0), (255, 0, 0)
    return image.repeat(2, axis=1)


def test_each_object_has_its_whole_shape_colour_box_and_depth(model):
    scene = model.decompose(two_squares())
    front, back = scene.depth.argsort()[:2]
    assert_array_equal(np.flatnonzero(scene.presence > 0.5), sorted([front, back]))
    assert_allclose(scene.colours[[front, back]], [(1, 0, 0), (0, 1, 0)], atol=0.15)
    assert_allclose(scene.boxes[[front, back]], [(44, 24, 28, 14), (30, 17, 28, 14)], atol=2)
    hidden = (18, 19)
    assert scene.shapes[back][hidden] > 0.5 and scene.segmentation[hidden] == front + 1
    assert scene.segmentation[0, 0] == 0 and not scene.boxes[~scene.present].any()
    assert np.abs(scene.picture - scene.images).mean() < 0.015


def test_an_image_gives_the_same_however_it_comes(model, images, tmp_path):
    whole = model.decompose(images)
    assert whole.segmentation.shape == (40, 48, 48) and whole.presence.shape == (40, 4)
    for index in (2, 10):
        Image.fromarray(images[index]).convert("RGBA").save(tmp_path / f"{index}.PNG")
    same = [
        (images[35], 35),
        (images[35] / 255, 35),
        (images[:6].reshape(2, 3, 48, 48, 3), np.arange(6).reshape(2, 3)),
        (images[:5].transpose(0, 3, 1, 2), slice(5)),
        ([Image.fromarray(images[1]).quantize(), images[0]], [1, 0]),
        (tmp_path / "2.PNG", 2),
        (tmp_path, [2, 10]),
    ]
    for given, index in same:
        assert_allclose(model.decompose(given).shapes, whole[index].shapes, atol=1e-4, strict=True)


def test_more_slots_and_iterations_sample_by_their_seed(model):
    crowded = np.concatenate([scene["video"] for scene in DATA.four_objects()])[:32]
    first, again, other = (model.decompose(crowded, 10, 2, seed) for seed in (0, 0, 1))
    assert first.shapes.shape == (32, 10, 48, 48)
    assert (first.present.sum(axis=1) == 4).mean() > 0.6
    assert_array_equal(first.shapes, again.shapes)
    assert not np.array_equal(first.shapes, other.shapes)


def test_sampled_scenes_hold_the_objects_asked_for(model):
    scenes = model.sample(6, seed=0, objects=3)
    assert (scenes.shapes.max(axis=(2, 3)) > 0.5).sum(axis=1).tolist() == [3] * 6
    assert len({picture.tobytes() for picture in scenes.picture}) == 6
    assert_array_equal(model.sample(2, seed=0).picture, scenes.picture[:2])


def test_a_scene_is_saved_in_each_format_and_never_over_a_file(model, images, tmp_path):
    scene = model.decompose(images[:3])
    for kind in ("csv", "npz", "PNG"):
        scene.save(tmp_path / f"scene.{kind}")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "scene.csv").read_text())))
    assert [float(row["width"]) for row in rows] == scene.boxes[scene.present][:, 2].tolist()
    assert_array_equal(np.load(tmp_path / "scene.npz")["shapes"], scene.shapes)
    assert_array_equal(Image.open(tmp_path / "scene.PNG"), scene.draw())
    with pytest.raises(InputError, match="already exists"):
        scene.save(tmp_path / "scene.csv")


def test_an_empty_image_has_no_objects_and_still_draws(model):
    scene = model.decompose(np.zeros((30, 20)))
    assert not scene.present.any() and not scene.segmentation.any()
    assert Image.open(io.BytesIO(scene._repr_png_())).size == scene.draw().shape[1::-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"images": []}, "at least one image"),
        ({"images": np.full((8, 8, 3), 200.0)}, "from 0 to 1"),
        ({"images": np.zeros((0, 8, 8, 3))}, "empty"),
        ({"images": "absent.png"}, "no such file"),
        ({"slots": 0}, "slots must be"),
        ({"iterations": 1.5}, "iterations must be"),
    ],
)
def test_bad_input_is_named(model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.decompose(**{"images": np.zeros((8, 8, 3)), **arguments})


def test_a_file_keeps_its_kind_and_a_config_that_does_not_fit_is_refused(tmp_path):
    network, path = nem.NEM(nem.NARROW), tmp_path / "model.safetensors"
    saved = StillModel(network, untrained.random_weights(network))
    saved.save(path)
    loaded = gswm_jax.load(path)
    assert (loaded.kind, loaded.config) == ("nem", nem.NARROW)
    with pytest.raises(InputError, match="Only GMIOO samples"):
        loaded.sample(1, seed=0)

    huge = {"slots": 64, "iterations": 100, "frame_size": (256, 256)}
    for changes, message in [({"state_size": 5}, "its config needs"), (huge, "So many slots")]:
        config = dataclasses.asdict(nem.NARROW) | changes
        write_model_file(path, ModelFile("nem", config, saved.variables), overwrite=True)
        with pytest.raises(InputError, match=message):
            gswm_jax.load(path)


def test_a_compact_file_is_small_and_close_and_damage_to_it_is_named(tmp_path):
    exact, whole, small = (
        gswm_jax.load("air_shapes_small"),
        tmp_path / "whole.safetensors",
        tmp_path / "small.safetensors",
    )
    exact.save(whole)
    exact.save(small, compact=True)
    assert small.stat().st_size < 0.4 * whole.stat().st_size
    leaves = (jax.tree.leaves(jax.device_get(m.variables)) for m in (gswm_jax.load(small), exact))
    for rounded, weights in zip(*leaves, strict=True):
        assert_allclose(rounded, weights, atol=np.abs(weights).max() / 250, strict=True)

    file = parse_model_file(small.read_bytes())
    file = dataclasses.replace(file, variables=compacted(file.variables))
    kernel = file.variables["params"]["reader"]["LSTM_0"]["gates"]["kernel"]
    kernel["step"] = kernel["step"][1:]
    write_model_file(small, file, overwrite=True)
    with pytest.raises(InputError, match="LSTM_0/gates/kernel"):
        gswm_jax.load(small)


def test_a_gray_model_sees_the_mean_and_a_colour_model_sees_gray_thrice():
    gray, pixels = dataclasses.replace(nem.NARROW, channels=1), jnp.zeros((48, 48, 3), np.uint8)
    pixels = pixels.at[..., 0].set(255)
    assert_allclose(as_picture(gray, pixels), np.full((48, 1, 48), 1 / 3))
    assert_array_equal(as_picture(nem.NARROW, pixels[..., :1]), np.ones((48, 3, 48)))
