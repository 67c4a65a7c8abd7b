import jax
import numpy as np
import pytest

from gswm_jax.errors import InputError
from gswm_jax.models.air import AIRConfig
from gswm_jax.models.gmioo import GMIOOConfig
from gswm_jax.models.nem import NEMConfig
from gswm_jax.stills.background import known_background
from gswm_jax.stills.config import StillConfig, progress
from gswm_jax.stills.decomposition import front_to_back
from gswm_jax.stills.focus import find_focus
from gswm_jax.stills.recolouring import in_one_colour


def test_the_known_background_is_each_channels_median():
    pixels = np.random.default_rng(0).integers(0, 256, (9, 3, 11))
    colour = jax.jit(known_background)(np.float32(pixels / 255)).colour
    np.testing.assert_allclose(colour, np.median(pixels, axis=(0, 2)) / 255, atol=1e-6)


def test_the_focus_is_on_the_larger_object_and_ignores_its_neighbours_colour():
    image = np.zeros((48, 3, 48), np.float32)
    image[6:18, 0, 24:36] = image[8:12, 1, 37:41] = 1
    focus = jax.jit(find_focus, static_argnums=0)(StillConfig(), image, image.max(axis=1))
    np.testing.assert_array_equal(focus.colour, [1, 0, 0])
    np.testing.assert_allclose((focus.centre + 1) * 24, [30, 12], atol=0.5)


def test_layers_are_ordered_as_they_were_painted_and_absent_ones_go_last():
    shapes, colours = np.zeros((4, 8, 16), np.float32), np.eye(4, 3, dtype=np.float32)
    shapes[0, :, 4:10] = shapes[1, :, 8:14] = shapes[2, :, :6] = 1
    image = np.zeros((8, 3, 16), np.float32)
    for slot in (1, 0, 2):
        image = np.where(shapes[slot][:, None], colours[slot][:, None], image)
    order = jax.jit(front_to_back)(image, shapes, colours, np.arange(4) < 3)
    assert order.tolist() == [2, 0, 1, 3]


def test_recolouring_keeps_the_shapes_and_the_background():
    image = np.zeros((12, 3, 12), np.float32)
    image[:, 2] = 1
    image[1:4, 0, 1:4], image[6:9, 1, 6:9] = 0.5, 1
    expected = image.copy()
    expected[1:4, :2, 1:4] = [[0], [0.5]]
    np.testing.assert_allclose(jax.jit(in_one_colour)(image), expected, atol=1e-6)
    np.testing.assert_allclose(jax.jit(in_one_colour)(image * 0), image * 0)


def test_progress_is_linear_between_its_steps():
    assert progress((10, 30), np.array([0, 10, 15, 30, 99])).tolist() == [0, 0, 0.25, 1, 1]


@pytest.mark.parametrize(
    ("config", "fields"),
    [
        (GMIOOConfig, {"slots": 65}),
        (GMIOOConfig, {"iterations": 0, "initialiser": "random"}),
        (GMIOOConfig, {"mixture_steps": (5, 5)}),
        (GMIOOConfig, {"background": "flat"}),
        (GMIOOConfig, {"sharpness": 0}),
        (GMIOOConfig, {"object_cost": -1.0}),
        (AIRConfig, {"frame_size": (48, 4000)}),
        (AIRConfig, {"temperature": (1.0, 0.0)}),
        (NEMConfig, {"dtype": "float16"}),
        (NEMConfig, {"noise": 1.5}),
    ],
)
def test_a_bad_setting_is_named(config, fields):
    with pytest.raises(InputError, match=f"model.{next(iter(fields))} is"):
        config(**fields)
