import numpy as np
import pytest

from gswm_jax.metrics import baseline_errors, position_errors

FRAME = (50, 100)


def still_objects(*xs, steps=12):
    boxes = np.tile([[x, 25.0, 10.0, 10.0] for x in xs], (steps, 1, 1))
    return boxes, np.ones((steps, len(xs)), bool)


def test_distance_is_a_fraction_of_each_side_and_med10_is_a_sum():
    boxes, present = still_objects(73, 23)
    boxes[..., 1] += 2
    errors = position_errors(boxes, present, *still_objects(20, 70), FRAME)
    np.testing.assert_allclose(errors.med, np.full(12, 0.05))
    assert (errors.med10, errors.med10_penalised, errors.coverage) == pytest.approx((0.5, 0.5, 1))


def test_objects_are_matched_only_once():
    boxes, present = still_objects(20, 70)
    boxes[1:] = boxes[1:, ::-1]
    errors = position_errors(boxes, present, *still_objects(20, 70), FRAME)
    np.testing.assert_allclose(errors.med, [0] + [0.5] * 11)


def test_a_missed_object_is_free_in_med_but_not_in_the_penalised_score():
    errors = position_errors(*still_objects(20), *still_objects(20, 70), FRAME)
    assert (errors.med10, errors.med10_penalised, errors.coverage) == (0, 2.5, 0.5)


def test_finding_nothing_never_beats_a_wild_guess():
    truth = still_objects(20)
    boxes, present = still_objects(900)
    nothing = position_errors(boxes, ~present, *truth, FRAME)
    assert np.isnan(nothing.med10)
    assert nothing.coverage == 0
    assert position_errors(boxes, present, *truth, FRAME).med10_penalised <= nothing.med10_penalised
    assert position_errors(boxes * np.nan, present, *truth, FRAME).med10_penalised == 5


def test_an_object_counts_until_it_leaves():
    true_boxes, true_present = still_objects(20, 70)
    true_present[3:, 1] = False
    errors = position_errors(*still_objects(20, 80), true_boxes, true_present, FRAME)
    np.testing.assert_allclose(errors.med, [0.05] * 3 + [0] * 9)


def test_episodes_of_different_lengths_pool_by_step():
    short = position_errors(*still_objects(30, steps=2), *still_objects(20, steps=2), FRAME)
    long = position_errors(*still_objects(20), *still_objects(20), FRAME)
    assert np.isnan(short.med10)
    np.testing.assert_allclose((short + long).med, [0.05] * 2 + [0] * 10)


def test_baselines_on_a_ball_that_bounces_off_both_walls():
    true_boxes, present = still_objects(0, steps=5)
    true_boxes[:, 0, 0] = [90, 70, 40, 10, 30]
    last = (np.array([[60.0, 25, 10, 10]]), np.array([[30.0, 0]]))
    bouncing = baseline_errors(*last, true_boxes, present, FRAME, bounce=True)
    straight = baseline_errors(*last, true_boxes, present, FRAME, bounce=False)
    np.testing.assert_allclose(bouncing.med, 0, atol=1e-12)
    np.testing.assert_allclose(straight.med, [0, 0.5, 1.1, 1.7, 1.8])
