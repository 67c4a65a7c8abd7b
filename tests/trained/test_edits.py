"""What-if edits, on the shipped model and two balls that are about to meet head on."""

import chex
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gswm_jax
from gswm_datasets.simulators.balls import Balls
from gswm_datasets.simulators.discs import BLUE, RED, YELLOW, DiscSetting
from gswm_jax import InputError

VELOCITY = np.float32([[3, 0], [-3, 0], [3, 0]])
PATHS = np.float32([[10, 14], [54, 14], [12, 54]]) + np.arange(10)[:, None, None] * VELOCITY
"""Of the red ball, the blue one and a bystander, with no collision. Two touch by frame 5."""
SEEN, STEPS = 4, 6
ASIDE = (52, 34)
NEAR, FAR = 6, 15  # pixels off the straight path; the true rebound ends 26 away


@pytest.fixture(scope="module")
def model():
    return gswm_jax.load("balls_interaction_small")


@pytest.fixture(scope="module")
def video():
    draw, setting = jax.jit(Balls().draw), DiscSetting(np.float32([RED, BLUE, YELLOW]))
    return np.stack([draw(setting, np.float32(at), np.ones(3, bool)) for at in PATHS[: SEEN + 1]])


@pytest.fixture(scope="module")
def scene(model, video):
    """The state, and the slots of the red ball and the blue one."""
    state = model.observe(video[:SEEN])
    now = model.objects(state)
    assert now.present.sum() == 3
    return state, *(slot_at(now, place) for place in PATHS[SEEN - 1, :2])


def slot_at(now, place):
    (slot,) = np.flatnonzero(now.present & (np.linalg.norm(now.boxes[:, :2] - place, axis=-1) < 4))
    return slot


def swerve(future, red):
    """How far from its straight path the red ball ends."""
    return np.linalg.norm(future.boxes[-1, red, :2] - PATHS[-1, 0])


def test_moving_a_ball_out_of_the_way_removes_the_collision(model, scene):
    state, red, blue = scene
    collision = model.imagine(state, STEPS)
    assert swerve(collision, red) > FAR and collision.velocity[2, red, 0] < 0

    clear = model.imagine(model.move(state, blue, to=ASIDE), STEPS)
    assert swerve(clear, red) < NEAR and (clear.velocity[:, red, 0] > 0).all()
    assert_allclose(clear.boxes[2, blue, :2], ASIDE + 3 * VELOCITY[1], atol=3)


def test_removing_a_ball_removes_the_collision(model, scene):
    state, red, blue = scene
    future = model.imagine(model.remove(state, blue), STEPS)
    assert swerve(future, red) < NEAR
    assert not future.present[:, blue].any() and blue + 1 not in future.segmentation


def test_a_copy_collides_in_place_of_the_original(model, scene):
    state, red, blue = scene
    clear = model.move(state, blue, to=ASIDE)
    future = model.imagine(model.duplicate(clear, blue, to=PATHS[SEEN - 1, 1]), STEPS)
    assert len(set(future.ids[-1, future.present[-1]])) == 4
    assert swerve(future, red) > FAR
    assert_allclose(future.boxes[2, blue, :2], ASIDE + 3 * VELOCITY[1], atol=3)


def test_the_id_of_a_copy_is_never_given_again(model, scene, video):
    state, red, _ = scene
    doubled = model.duplicate(state, red, to=ASIDE)
    (copy,) = set(model.objects(doubled).ids.tolist()) - set(model.objects(state).ids.tolist())
    _, now = model.step(model.remove(doubled, red), video[SEEN])
    assert now.ids[slot_at(now, PATHS[SEEN, 0])] > copy and now.frame_number == SEEN


def test_swapping_appearance_swaps_the_colours(model, scene):
    state, red, blue = scene
    future = model.imagine(model.swap_appearance(state, red, blue), STEPS)
    for slot, channel in ((red, 2), (blue, 0)):
        assert future.frames[0, future.segmentation[0] == slot + 1].mean(axis=0).argmax() == channel
    assert swerve(future, red) > FAR


def test_an_edit_that_changes_nothing_leaves_the_memory_alone(model, scene):
    state, red, _ = scene
    chex.assert_trees_all_close(model.swap_appearance(state, red, red), state, atol=1e-6)


def test_places_are_in_the_inputs_pixels(model, video):
    state = model.observe(video[:SEEN].repeat(2, axis=1).repeat(3, axis=2))
    before = model.objects(state)
    slot = np.flatnonzero(before.present)[0]
    after = model.objects(model.move(state, slot, to=(150, 30)))
    assert_allclose(after.boxes[slot], [150, 30, *before.boxes[slot, 2:]], atol=1e-3)
    assert_array_equal(np.delete(after.boxes, slot, 0), np.delete(before.boxes, slot, 0))


def test_each_example_of_a_batch_takes_its_own_edit(model, scene):
    state, red, blue = scene
    both = jax.tree.map(lambda array: np.stack([array, array]), state)
    alone = [model.remove(state, slot) for slot in (red, blue)]
    stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *alone)
    chex.assert_trees_all_close(model.remove(both, [red, blue]), stacked, atol=1e-4)


def test_impossible_edits_are_named(model, scene):
    state, red, blue = scene
    with pytest.raises(InputError, match=f"Slot {blue} holds no object"):
        model.move(model.remove(state, blue), blue, to=ASIDE)
    with pytest.raises(InputError, match="to must be finite"):
        model.move(state, red, to=(np.nan, 0))
    with pytest.raises(InputError, match=r"to must have shape \(2,\)"):
        model.move(state, red, to=(1, 2, 3))
    for _ in range(model.config.slots - 3):
        state = model.duplicate(state, red, to=ASIDE)
    with pytest.raises(InputError, match="remove one first"):
        model.duplicate(state, red, to=ASIDE)
