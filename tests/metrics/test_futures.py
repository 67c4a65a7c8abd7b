import numpy as np

from gswm_jax.metrics import (
    agents_in_corridor,
    distance_travelled,
    nearest_mode,
    parting_at_junctions,
    sample_spread,
)


def paths(*centres):
    """Boxes [time, slot, 4] and presence from one list of centres for each slot."""
    by_time = np.array(centres, float).swapaxes(0, 1)
    return np.concatenate([by_time, np.ones_like(by_time)], -1), np.ones(by_time.shape[:2])


def test_an_agent_that_left_the_corridor_stays_out():
    top_row = np.array([[True, True], [False, False]])
    boxes, presence = paths(
        [(5, 5), (25, 5), (35, 5), (35, 5)],
        [(5, 5), (5, 15), (5, 5), (5, 5)],  # steps into a wall and back
        [(5, 5), (5, 5), (-1, 5), (np.nan, 5)],  # leaves the frame
        [(5, 5)] * 4,  # arrives late
    )
    presence[0, 3] = 0
    assert agents_in_corridor(boxes, presence, top_row, (20, 40)).tolist() == [3, 2, 1, 1]


def test_only_samples_that_reach_a_junction_together_can_part():
    tee = np.array([[1, 1, 1], [0, 1, 0], [0, 1, 0]], bool)  # cells are 10 pixels high, 20 wide
    left, right = ([(30, 15), (30, 10), (31, 5), (x, 5)] for x in (20, 40))
    from_the_side = [(10, 5), (20, 5), (30, 5), (30, 10)]
    stalling = [*left[:3], left[2]]
    samples = map(paths, [stalling, left, left, right, right, right, from_the_side])
    boxes, presence = map(np.stack, zip(*samples, strict=True))
    parted, fair = parting_at_junctions(boxes, presence, tee, (30, 60))
    assert (parted.total.sum(), parted.count.sum(), fair.overall) == (1, 4, 0.5)


def test_distance_follows_the_path_and_stops_when_an_object_vanishes():
    boxes, presence = paths([(0, 0), (3, 4), (0, 0)], [(0, 0), (1, 0), (50, 0)], [(9, 9)] * 3)
    presence[2, 1] = presence[:, 2] = 0
    assert distance_travelled(boxes, presence).by_step.tolist() == [0, 3, 5.5]


def test_spread_ignores_which_slot_holds_an_object():
    left, presence = paths([(5, 5), (4, 5)], [(1, 1), (1, 1)])
    right, _ = paths([(1, 1), (1, 1)], [(5, 5), (6, 5)])
    spread = sample_spread(np.stack([left, right]), np.stack([presence] * 2), (10, 10))
    np.testing.assert_allclose(spread.by_step, [0, 0.1])


def test_each_sample_reaches_one_end_or_none():
    boxes, _ = paths([(7, 54), (7, 57), (32, 57), (7, 57)], [(57, 57)] * 4)
    presence = np.array([[1, 0], [0.6, 0.9], [1, 0], [0.4, 0.1]])
    ends = np.array([[7.0, 57], [57, 57]])
    assert nearest_mode(boxes, presence, ends, 4.0).tolist() == [0, 1, -1, -1]
