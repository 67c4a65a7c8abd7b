import itertools

import jax
import numpy as np
import pytest

from gswm_datasets.simulators import rigid_bodies
from gswm_datasets.simulators.objects_3d import launch
from gswm_datasets.simulators.rigid_bodies import CUBE, CYLINDER, SPHERE

EPISODES = 100


@jax.jit
@jax.vmap
def roll_out(bodies, pose, twist):
    def frame(state, _):
        return rigid_bodies.step(bodies, *state), state

    return jax.lax.scan(frame, (pose, twist), length=100)[1]


@pytest.fixture(scope="module")
def scenes():
    """Bodies [episode, body], and poses and twists [episode, time, body, 3]."""
    bodies, *state = jax.jit(jax.vmap(launch))(jax.random.split(jax.random.key(1), EPISODES))
    return jax.device_get((bodies, *roll_out(bodies, *state)))


def mass_and_moment(bodies):
    """Textbook formulas, each [episode, 1, body]."""
    r = bodies.half_size.astype(float)
    kinds = [bodies.shape == kind for kind in (SPHERE, CYLINDER, CUBE)]
    volume = np.select(kinds, [4 / 3 * np.pi * r**3, np.pi * r**2 * 2 * r, (2 * r) ** 3])
    mass = volume * (1 + bodies.metal) * bodies.exists
    moment = mass * np.select(kinds, [0.4 * r**2, 0.5 * r**2, (2 * r) ** 2 / 6])
    return mass[:, None], moment[:, None]


def separation(bodies, pose, i, j):
    """A lower bound [episode, time] on the gap between two footprints: that along the best axis."""
    turns = np.linspace(0, 2 * np.pi, 180, endpoint=False) + pose[:, :, i, 2:]
    turns = np.concatenate([turns, pose[:, :, j, 2:] + np.pi / 2 * np.arange(4)], axis=-1)

    def reach(body):
        tilt = turns - pose[:, :, body, 2:]
        cube = bodies.shape[:, body, None, None] == CUBE
        width = np.where(cube, np.abs(np.cos(tilt)) + np.abs(np.sin(tilt)), 1)
        return width * bodies.half_size[:, body, None, None]

    offset = pose[:, :, j] - pose[:, :, i]
    along = offset[..., :1] * np.cos(turns) + offset[..., 1:2] * np.sin(turns)
    return (along - reach(i) - reach(j)).max(axis=-1)


def test_scenes_vary_as_described(scenes):
    bodies, _, twist = scenes
    assert set(bodies.exists.sum(axis=1)) == {4, 5, 6}
    assert (bodies.shape[:, 0] == SPHERE).all()
    assert set(bodies.shape.ravel()) == {SPHERE, CYLINDER, CUBE}
    assert len(set(bodies.half_size[:, 0])) == 3
    assert len(np.unique(bodies.colour.reshape(-1, 3), axis=0)) == 5
    assert 0.4 < bodies.metal.mean() < 0.6
    assert not twist[:, 0, 1:].any()


def test_the_sphere_always_hits_and_mostly_within_the_training_frames(scenes):
    moving = scenes[2][:, :, 1:].any(axis=(2, 3))
    assert moving[:, -1].all()
    assert moving[:, 29].mean() > 0.9


def test_momentum_angular_momentum_and_energy_are_conserved(scenes):
    bodies, pose, twist = scenes
    mass, moment = mass_and_moment(bodies)
    (x, y, _), (vx, vy, spin) = np.moveaxis(pose, -1, 0), np.moveaxis(twist, -1, 0)
    energy = (mass * (vx**2 + vy**2) + moment * spin**2).sum(axis=-1)
    np.testing.assert_allclose(energy / energy[:, :1], 1, atol=1e-4)
    for each, tolerance in (
        (mass * vx, 1e-5),
        (mass * vy, 1e-5),
        (mass * (x * vy - y * vx) + moment * spin, 1e-3),
    ):
        assert np.ptp(each.sum(axis=-1), axis=1).max() < tolerance


def test_only_cubes_are_set_spinning(scenes):
    bodies, _, twist = scenes
    spin = np.abs(twist[..., 2]).max(axis=1)
    assert spin[bodies.shape == CUBE].max() > 0.05
    assert spin[bodies.shape != CUBE].max() < 1e-5


def test_bodies_come_close_but_never_overlap(scenes):
    bodies, pose, _ = scenes
    closest = min(
        separation(bodies, pose, i, j)[bodies.exists[:, j]].min()
        for i, j in itertools.combinations(range(6), 2)
    )
    assert 0 < closest < rigid_bodies.SKIN


def test_a_head_on_collision_has_the_textbook_outcome(scenes):
    bodies = scenes[0]._replace(exists=np.broadcast_to(np.arange(6) < 2, (EPISODES, 6)))
    pose, twist = np.zeros((2, EPISODES, 6, 3), np.float32)
    pose[:, 0, 0], twist[:, 0, 0] = -3, 0.2
    after = np.asarray(roll_out(bodies, pose, twist)[1])[:, -1, :2, 0]
    first, second = mass_and_moment(bodies)[0][:, 0, :2].T
    expected = 0.2 * np.array([first - second, 2 * first]) / (first + second)
    np.testing.assert_allclose(after, expected.T, atol=1e-5)
