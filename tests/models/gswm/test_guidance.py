import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gswm_jax.models import gswm
from gswm_jax.models.gswm import guidance

# Objects are 12 pixels high, and so are cells.
CONFIG = dataclasses.replace(
    gswm.NARROW, frame_size=(48, 72), grid=(4, 6), sigma=gswm.Ramp.constant(0.1)
)


@settings(max_examples=20)
@given(st.integers(5, 42), st.integers(5, 28), st.sampled_from([-0.5, 0.2, 1.0]))
def test_each_blob_is_found_once_at_its_centre(row, column, contrast):
    difference = np.random.default_rng(0).normal(0, 0.03, (48, 72, 3))
    centres = [(row, column), (20, 60)]
    for y, x in centres:
        difference[y - 5 : y + 6, x - 5 : x + 6] = contrast
    difference[40, 50] = 1  # a speck is no object
    found, points = guidance.blobs(CONFIG, jnp.asarray(difference), jnp.int32(0))
    cells = [y // 12 * 6 + x // 12 for y, x in centres]
    assert np.flatnonzero(found).tolist() == sorted(cells)
    pixels = (np.asarray(points)[cells] + 1) / 2 * [72, 48] - 0.5
    np.testing.assert_allclose(pixels[:, ::-1], centres, atol=1e-4)


def test_by_colour_an_object_behind_another_is_a_blob_of_its_own():
    difference = np.zeros((48, 72, 3), np.float32)
    difference[13:24, 19:30] = (0, 0, 1)
    difference[13:24, 14:25] = (1, 0, 0)

    def cells(tolerance):
        config = dataclasses.replace(CONFIG, colour_tolerance=tolerance)
        return np.flatnonzero(guidance.blobs(config, jnp.asarray(difference), jnp.int32(0))[0])

    assert (cells(0.0).tolist(), cells(0.5).tolist()) == ([7], [7, 8])


def test_by_colour_neighbours_on_gray_are_apart_and_a_shadow_is_nothing():
    difference = np.zeros((48, 72, 3), np.float32)
    difference[13:24, 13:24] = np.array((0.8, 0.1, 0.1)) - 0.45
    difference[13:24, 24:35] = np.array((0.1, 0.1, 0.8)) - 0.45
    difference[25:36, 49:60] = -0.25
    config = dataclasses.replace(CONFIG, colour_tolerance=0.5)
    found, _ = guidance.blobs(config, jnp.asarray(difference), jnp.int32(0))
    assert np.flatnonzero(found).tolist() == [7, 8]


def test_a_pixel_stuck_at_white_or_black_reaches_the_median():
    values = jnp.array([[0.3], [0.3], [0.3], [1.0], [1.0]])

    def error(logits):
        drawn = jnp.broadcast_to(jax.nn.sigmoid(logits), (5, 2))
        return guidance.absolute_error(drawn, jnp.broadcast_to(values, (5, 2))).sum()

    start = jnp.array([12.0, -12.0])
    assert error(start) == pytest.approx(2.1 + 2.9, abs=1e-3)
    end = jax.lax.fori_loop(0, 500, lambda _, x: x - 0.1 * jax.grad(error)(x), start)
    np.testing.assert_allclose(jax.nn.sigmoid(end), 0.3, atol=0.02)
