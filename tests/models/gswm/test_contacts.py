"""The rehearsal against the laws of elastic collision."""

import jax
import jax.numpy as jnp
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gswm_jax.models.gswm import contacts

RADIUS = 0.2
rehearse = jax.jit(contacts.rehearse)


def step(position, velocity, firmness=1.0):
    count = len(position)
    radius, firm = jnp.full((count, 2), RADIUS), jnp.full((count, count), firmness)
    return rehearse(jnp.array(position), jnp.array(velocity), radius, firm, jnp.array(firmness))


@settings(max_examples=30)
@given(st.floats(0, 6.28), st.floats(-1, 1), st.floats(0.05, 0.95))
def test_a_ball_passes_on_its_speed_along_the_line_of_centres(angle, slant, moment):
    normal = np.array([np.cos(angle), np.sin(angle)])
    velocity = 0.15 * np.array([np.cos(angle + slant), np.sin(angle + slant)])
    start = -2 * RADIUS * normal - moment * velocity
    move, after = step([start, (0, 0)], [velocity, (0, 0)])
    passed = (velocity @ normal) * normal
    np.testing.assert_allclose(after, [velocity - passed, passed], atol=2e-3)
    np.testing.assert_allclose(move[1], (1 - moment) * passed, atol=2e-3)


def test_a_wall_mirrors_the_rest_of_a_move():
    move, after = step([(0.75, 0.0)], [(0.12, 0.03)])
    np.testing.assert_allclose(move, [(0.05 - 0.07, 0.03)], atol=1e-6)
    np.testing.assert_allclose(after, [(-0.12, 0.03)], atol=1e-6)


def test_without_firmness_everything_passes():
    velocity = [(0.2, 0.0), (0.1, 0.0)]
    move, after = step([(0.3, 0.0), (0.75, 0.0)], velocity, firmness=0.0)
    np.testing.assert_allclose([move, after], [velocity, velocity], atol=1e-6)
