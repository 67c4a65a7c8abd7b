"""Cropping, pasting and overlap against SciPy's interpolation and counted pixels."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from gswm_jax import geometry

FRAME, GLIMPSE = (12, 20), (5, 7)
sides, places = st.floats(0.05, 1.5), st.floats(-1.5, 1.5)
boxes = st.tuples(sides, sides, places, places).map(lambda box: jnp.array(box, jnp.float32))
crop = jax.jit(geometry.crop, static_argnums=2)
paste = jax.jit(geometry.paste, static_argnums=2)
paste_weighted = jax.jit(geometry.paste_weighted, static_argnums=3)


def planar_noise(size):
    return jnp.asarray(np.random.default_rng(0).random((size[0], 3, size[1]), np.float32))


def centres(count):
    return np.linspace(-1, 1, 2 * count + 1)[1::2]


def interpolate(image, ys, xs):
    rows, columns = (ys + 1) / 2 * image.shape[0] - 0.5, (xs + 1) / 2 * image.shape[2] - 0.5
    points = np.meshgrid(rows, np.arange(3), columns, indexing="ij")
    return ndimage.map_coordinates(np.asarray(image), points, order=1, mode="grid-constant")


@settings(max_examples=50)
@given(boxes)
def test_crop_is_bilinear_interpolation(box):
    image, (width, height, x, y) = planar_noise(FRAME), np.asarray(box)
    expected = interpolate(image, y + height * centres(GLIMPSE[0]), x + width * centres(GLIMPSE[1]))
    np.testing.assert_allclose(crop(image, box, GLIMPSE), expected, atol=1e-4)


@settings(max_examples=50)
@given(boxes)
def test_paste_is_bilinear_interpolation(box):
    glimpse, (width, height, x, y) = planar_noise(GLIMPSE), np.asarray(box)
    ys, xs = (centres(FRAME[0]) - y) / height, (centres(FRAME[1]) - x) / width
    np.testing.assert_allclose(paste(glimpse, box, FRAME), interpolate(glimpse, ys, xs), atol=1e-4)


corners = st.tuples(*[st.integers(0, 15)] * 2, *[st.integers(1, 16)] * 2)


@settings(max_examples=50)
@given(corners, corners)
def test_overlap_is_shared_pixels_over_all_pixels(first, second):
    masks, as_boxes = np.zeros((2, 32, 32), bool), []
    for mask, (left, top, width, height) in zip(masks, (first, second), strict=True):
        mask[top : top + height, left : left + width] = True
        centre = (2 * left + width) / 32 - 1, (2 * top + height) / 32 - 1
        as_boxes.append(jnp.array([[width / 32, height / 32, *centre]]))
    expected = masks.all(axis=0).sum() / masks.any(axis=0).sum()
    assert geometry.overlap(*as_boxes)[0, 0] == pytest.approx(expected, abs=1e-6)


def box_gradient(resample, box):
    image = planar_noise((16, 16))
    return jax.grad(lambda b: (resample(image, b, (16, 16)) ** 2).sum())(jnp.array(box))


@pytest.mark.parametrize("resample", [crop, paste])
@pytest.mark.parametrize(
    "box",
    [
        (0.0, 0.0, 0.0, 0.0),
        (0.0, 0.0, 1 / 16, 1 / 16),  # a point on a pixel's centre
        (-1e-9, -1e-9, 0.0, 0.0),
        (-0.2, 0.0, 0.3, 0.3),
        (0.2, 0.2, 5.0, -7.0),
    ],
)
def test_gradients_are_finite_for_degenerate_boxes(resample, box):
    assert np.isfinite(box_gradient(resample, box)).all()


@pytest.mark.parametrize("resample", [crop, paste])
def test_a_box_on_the_pixel_grid_has_a_gradient(resample):
    assert np.abs(box_gradient(resample, (1.0, 1.0, 0.0, 0.0))).min() > 1


def test_the_gradient_of_paste_matches_finite_differences():
    glimpse, box = planar_noise(GLIMPSE), jnp.array([0.52, 0.63, 0.11, -0.07])

    def energy(glimpse, box):
        return (paste(glimpse, box, FRAME) * planar_noise(FRAME)).sum()

    by_glimpse, by_box = jax.grad(energy, (0, 1))(glimpse, box)
    steps = 1e-3 * jnp.eye(4)
    slopes = [(energy(glimpse, box + s) - energy(glimpse, box - s)) / 2e-3 for s in steps]
    np.testing.assert_allclose(by_box, slopes, rtol=0.03, atol=0.05)
    # It is linear in the glimpse.
    assert np.vdot(by_glimpse, glimpse) == pytest.approx(float(energy(glimpse, box)), rel=1e-5)


@settings(max_examples=30)
@given(st.lists(boxes, min_size=3, max_size=3))
def test_a_weighted_paste_is_the_sum_over_separate_canvases(some_boxes):
    random = np.random.default_rng(0)
    weights, values = (random.random((3, GLIMPSE[0], c, GLIMPSE[1]), np.float32) for c in (1, 3))
    products, total = np.zeros((2, FRAME[0], 3, FRAME[1]))
    for weight, value, (width, height, x, y) in zip(weights, values, some_boxes, strict=True):
        ys, xs = (centres(FRAME[0]) - y) / height, (centres(FRAME[1]) - x) / width
        canvas = interpolate(weight.repeat(3, axis=1), ys, xs)
        products, total = products + canvas * interpolate(value, ys, xs), total + canvas
    ours = paste_weighted(weights, values, jnp.stack(some_boxes), FRAME)
    np.testing.assert_allclose(ours[0], products, atol=1e-4)
    np.testing.assert_allclose(ours[1], total[:, :1], atol=1e-4)
