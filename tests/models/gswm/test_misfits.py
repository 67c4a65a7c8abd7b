"""Which tracks are ended, on scenes of discs drawn here."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from gswm_jax.models import gswm
from gswm_jax.models.gswm.misfits import revised_presence

RED, BLUE = (1, 0, 0), (0, 0, 1)
PLAIN = dataclasses.replace(gswm.NARROW, misfit_limit=1.25, twin_overlap=0.3)
BY_COLOUR = dataclasses.replace(PLAIN, colour_tolerance=0.5)


def disc(side, x, radius):
    rows, columns = np.indices((side, side)) + 0.5
    return np.hypot(rows - side / 2, columns - x) < radius


def misfits(config, in_frame, tracked, presence=1.0):
    """Each is a list of (x, colour). Later discs are in front, and later tracks are younger."""
    frame = np.zeros((64, 64, 3), np.float32)
    for x, colour in in_frame:
        frame[disc(64, x, 8)] = colour
    drawn = [np.dstack([np.full((16, 16, 3), colour), disc(16, 8, 8)]) for _, colour in tracked]
    objects = gswm.Objects.absent(config, len(tracked)).replace(
        presence=jnp.full(len(tracked), presence),
        where=jnp.array([(0.25, 0.25, x / 32 - 1, 0) for x, _ in tracked]),
        id=jnp.arange(len(tracked)),
    )
    revise = jax.jit(revised_presence, static_argnums=0)
    drawn = jnp.array(drawn, jnp.float32)
    return (revise(config, objects, drawn, jnp.asarray(frame.swapaxes(1, 2)), None) < 0.5).tolist()


@pytest.mark.parametrize("config", [PLAIN, BY_COLOUR])
def test_a_track_on_nothing_is_ended(config):
    assert misfits(config, [(20, RED)], [(20, RED), (45, BLUE)]) == [False, True]


def test_colours_excuse_an_object_that_another_hides():
    scene = [(31, BLUE), (32, RED)]
    assert misfits(dataclasses.replace(PLAIN, twin_overlap=1.0), scene, scene) == [True, False]
    assert misfits(BY_COLOUR, scene, scene) == [False, False]
    assert misfits(BY_COLOUR, scene, scene, presence=jnp.array([0.6, 1.0])) == [True, False]


@pytest.mark.parametrize("config", [PLAIN, BY_COLOUR])
def test_the_younger_of_two_tracks_on_one_object_is_ended(config):
    assert misfits(config, [(32, RED)], [(33, RED), (32, RED)]) == [False, True]
