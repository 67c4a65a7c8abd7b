import functools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gswm_datasets.simulators import SIMULATORS
from gswm_datasets.simulators.balls import Balls
from gswm_datasets.simulators.discs import DiscSetting

# radius, and each ball's layer (None: it collides with nothing)
SPECIFICATION = {
    "balls_occlusion": (8, [None] * 3),
    "balls_interaction": (8, [0] * 3),
    "balls_two_layer": (8, [0] * 3 + [1] * 3),
    "balls_two_layer_dense": (5, [0] * 8 + [1] * 8),
}


def plain_step(position, velocity, radius, layers, arena=(64, 64)):
    """One frame in double precision, a ball and a pair at a time."""
    position, velocity = position.astype(float), velocity.astype(float)
    for _ in range(10):
        for ball, axis in np.ndindex(position.shape):
            tried = position[ball, axis] + 0.1 * velocity[ball, axis]
            if tried < radius:
                velocity[ball, axis] = abs(velocity[ball, axis])
            if tried > arena[axis] - radius:
                velocity[ball, axis] = -abs(velocity[ball, axis])
        tried = position + 0.1 * velocity
        for i, layer in enumerate(layers):
            for j in range(i):
                line = tried[i] - tried[j]
                if layer is not None and layer == layers[j] and np.hypot(*line) < 2 * radius:
                    line /= np.hypot(*line)
                    mine, theirs = velocity[i] @ line, velocity[j] @ line
                    velocity[i] += (theirs - mine) * line
                    velocity[j] += (mine - theirs) * line
        position += 0.1 * velocity
    return position, velocity


def gaps(position):
    """Distances between all pairs of balls, on the last axis."""
    i, j = np.triu_indices(position.shape[-2], 1)
    return np.linalg.norm(position[..., i, :] - position[..., j, :], axis=-1)


@pytest.fixture(scope="module")
def trajectories(simulate):
    return functools.cache(lambda name: simulate(SIMULATORS[name], 64))


@pytest.mark.parametrize("name", SPECIFICATION)
def test_each_frame_follows_from_the_last(name, trajectories):
    _, position, present, velocity = trajectories(name)
    assert present.all()
    for time in range(99):
        expected = plain_step(position[0, time], velocity[0, time], *SPECIFICATION[name])
        np.testing.assert_allclose(position[0, time + 1], expected[0], atol=1e-3)
        np.testing.assert_allclose(velocity[0, time + 1], expected[1], atol=1e-3)


@pytest.mark.parametrize("name", SPECIFICATION)
def test_start_and_energy(name, trajectories):
    radius, layers = SPECIFICATION[name]
    _, position, _, velocity = trajectories(name)
    assert position.shape == (64, 100, len(layers), 2)
    assert (np.abs(position[:, 0] - 32) <= 32 - radius).all()
    assert (gaps(position[:, 0]).min() >= 2 * radius) == (name != "balls_occlusion")
    np.testing.assert_allclose(np.linalg.norm(velocity[:, 0], axis=-1), 3, rtol=1e-5)
    assert np.abs(velocity[:, 0].mean(axis=(0, 1))).max() < 0.5
    np.testing.assert_allclose((velocity**2).sum(axis=(2, 3)), 9 * len(layers), rtol=1e-4)


def test_colours(trajectories):
    def fewest_colours(name):
        return min(len(np.unique(balls, axis=0)) for balls in trajectories(name).setting.colours)

    assert fewest_colours("balls_occlusion") == 3
    assert fewest_colours("balls_interaction") < 3
    used = {
        tuple(c) for c in trajectories("balls_interaction").setting.colours.reshape(-1, 3) / 255
    }
    assert used == {(0, 0, 1), (1, 0, 0), (1, 1, 0), (1, 0, 1), (0, 1, 1)}
    layered = trajectories("balls_two_layer").setting.colours
    assert (layered == [[0, 0, 255]] * 3 + [[255, 0, 0]] * 3).all()


def test_late_balls_appear_in_free_space_and_touch_nothing_before(simulate):
    _, position, present, velocity = simulate(Balls(late_arrivals=True), 64)
    assert (present[:, 0].sum(axis=-1) == 2).all()
    assert (present[:, 1:] >= present[:, :-1]).all()
    assert present[:, -1].all()
    for episode, time, ball in np.argwhere(present[:, 1:] > present[:, :-1]):
        others = np.delete(position[episode, time + 1], ball, axis=0)
        assert np.linalg.norm(others - position[episode, time + 1, ball], axis=-1).min() >= 16
    for episode, time in np.ndindex(4, 50):
        here = present[episode, time]
        state = position[episode, time, here], velocity[episode, time, here]
        expected, _ = plain_step(*state, 8, [0] * here.sum())
        np.testing.assert_allclose(position[episode, time + 1, here], expected, atol=1e-3)


def test_a_wide_frame_is_a_wide_arena(simulate):
    _, position, _, velocity = simulate(Balls(frame_size=(32, 80)), 16)
    np.testing.assert_allclose(position.max(axis=(0, 1, 2)), [76, 28], atol=0.5)
    for time in range(99):
        state = 2 * position[0, time], 2 * velocity[0, time]
        expected, _ = plain_step(*state, 8, [0] * 3, arena=(160, 64))
        np.testing.assert_allclose(2 * position[0, time + 1], expected, atol=1e-3)


draw, segment = jax.jit(Balls().draw), jax.jit(Balls().segment)
RED_THEN_BLUE = DiscSetting(np.array([[255, 0, 0], [0, 0, 255]], np.float32))


@settings(max_examples=25)
@given(st.floats(10, 54), st.floats(10, 54))
def test_a_drawn_ball_has_the_right_area_and_centre(x, y):
    state = RED_THEN_BLUE, np.array([[x, y], [32, 32]], np.float32), np.array([True, False])
    frame = np.asarray(draw(*state)) / 255
    weight = frame[..., 0]
    assert not frame[..., 1:].any()
    assert weight.sum() == pytest.approx(np.pi * (8 * 16 / 17) ** 2, rel=0.01)
    centre = [(weight * (axis + 0.5)).sum() / weight.sum() for axis in np.indices((64, 64))[::-1]]
    np.testing.assert_allclose(centre, np.array([x, y]) + 0.5 - 8 / 17, atol=0.03)
    assert (np.asarray(segment(*state)) != (weight > 0.5)).sum() <= 1


def test_later_balls_hide_earlier_ones():
    state = RED_THEN_BLUE, np.array([[28, 20], [34, 20]], np.float32), np.array([True, True])
    columns = np.array([5, 23, 31])
    assert draw(*state)[20, columns].tolist() == [[0, 0, 0], [255, 0, 0], [0, 0, 255]]
    assert segment(*state)[20, columns].tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", SPECIFICATION)
def test_against_the_authors_files(name, authors_arrays):
    arrays, balls = authors_arrays(name), SIMULATORS[name]
    used = arrays["present"][0, 0] > 0
    position, velocity, colours = (
        arrays[key][:, :, used].astype(np.float32) for key in ("positions", "velocities", "colors")
    )

    @jax.jit
    @jax.vmap
    @jax.vmap
    def step_and_draw(position, velocity, colours):
        present = jax.numpy.ones(balls.count, bool)
        frame = balls.draw(DiscSetting(255 * colours), position, present)
        return *balls.step(position, velocity, present), frame

    moved, turned, frames = jax.device_get(step_and_draw(position, velocity, colours))
    np.testing.assert_allclose(moved[:, :-1], position[:, 1:], atol=1e-4)
    np.testing.assert_allclose(turned[:, :-1], velocity[:, 1:], atol=1e-4)
    error = np.abs(frames / 255 - arrays["imgs"] / 255)
    assert error.mean() < 0.0025
    assert error.max() < 0.25
