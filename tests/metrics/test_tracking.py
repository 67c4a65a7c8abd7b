import motmetrics
import numpy as np
import pytest

from gswm_jax.metrics import TrackingErrors, tracking_errors


def still_objects(*xs, frames=4):
    boxes = np.tile([[x, 20.0, 10.0, 10.0] for x in xs], (frames, 1, 1))
    return boxes, np.ones((frames, len(xs)), bool), np.tile(np.arange(len(xs)), (frames, 1))


def test_each_kind_of_error_is_counted():
    truth = still_objects(10, 40)
    boxes, present, ids = still_objects(10, 40, 60)
    present[1, 0] = False
    present[1:, 2] = False
    ids[2:, 1] = 7
    errors = tracking_errors(boxes, present, ids, *truth)
    assert errors == TrackingErrors(true_objects=8, misses=1, false_positives=1, switches=1)
    assert errors.mota == 5 / 8


def test_a_standing_pair_holds_against_a_closer_box():
    boxes, present, ids = still_objects(12, 10)
    present[0, 1] = False
    errors = tracking_errors(boxes, present, ids, *still_objects(10))
    assert errors == TrackingErrors(true_objects=4, false_positives=3)


def test_reading_centres_as_corners_changes_the_overlap_of_unlike_boxes():
    boxes, present, ids = still_objects(12)
    boxes[..., 2] = 14  # spans 5 to 19 about its centre, 12 to 26 from its corner
    boxes[..., 0] += 0.5
    truth = still_objects(10)
    assert tracking_errors(boxes, present, ids, *truth).mota == 1
    assert tracking_errors(boxes, present, ids, *truth, centres_as_corners=True).mota == -1


def test_broken_boxes_match_nothing_and_no_truth_has_no_score():
    boxes, present, ids = still_objects(10, 10)
    boxes[:, 0], boxes[:, 1, 2:] = np.nan, 0
    assert tracking_errors(boxes, present, ids, *still_objects(10)).misses == 4
    assert np.isnan(TrackingErrors().mota)


def corner_iou(first, second):
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    shared = max(width, 0) * max(height, 0)
    return shared / (first[2] * first[3] + second[2] * second[3] - shared)


def oracle(boxes, presence, ids, true_boxes, true_present, true_ids, shift):
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for t in range(len(boxes)):
        found, truth = boxes[t, presence[t] > 0.5], true_boxes[t, true_present[t]]
        for group in (found, truth):
            group[:, :2] -= shift * group[:, 2:]
        overlap = np.array([[corner_iou(a, b) for b in found] for a in truth])
        cost = np.where(overlap >= 0.5, 1 - overlap, np.nan)
        accumulator.update(true_ids[t, true_present[t]], ids[t, presence[t] > 0.5], cost)
    names = ["num_objects", "num_misses", "num_false_positives", "num_switches"]
    counts = motmetrics.metrics.create().compute(accumulator, metrics=names, return_dataframe=False)
    return TrackingErrors(*(int(counts[name]) for name in names))


@pytest.mark.parametrize("centres_as_corners", [False, True])
def test_crowded_noisy_tracks_agree_with_motmetrics(centres_as_corners):
    rng = np.random.default_rng(0)
    shape = (8, 30, 5)
    true_boxes = np.concatenate(
        [rng.normal(0, 1.5, (*shape, 2)).cumsum(1), np.full((*shape, 2), 16.0)], -1
    )
    true_ids = np.broadcast_to(np.arange(5), shape)
    boxes = true_boxes[:, :, [0, 1, 2, 3, 4, 0]] + rng.normal(0, 2, (8, 30, 6, 4))
    ids = np.arange(6) + 6 * (rng.random((8, 30, 6)) < 0.05).cumsum(1)
    arrays = (boxes, rng.random((8, 30, 6)) + 0.35, ids, true_boxes, rng.random(shape) < 0.9)
    arrays += (true_ids,)

    shift = 0 if centres_as_corners else 0.5
    episodes = (oracle(*episode, shift) for episode in zip(*arrays, strict=True))
    expected = sum(episodes, TrackingErrors())
    assert min(expected.misses, expected.false_positives, expected.switches) > 50
    assert tracking_errors(*arrays, centres_as_corners=centres_as_corners) == expected
