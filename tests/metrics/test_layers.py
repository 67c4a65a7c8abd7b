import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import adjusted_mutual_info_score, confusion_matrix

from gswm_jax import metrics

# Three bars, front to back. The first two share 2 pixels, and the last two 1.
SHAPES = np.zeros((3, 1, 10))
SHAPES[0, 0, :4] = SHAPES[1, 0, 2:6] = SHAPES[2, 0, 5:9] = 1
COLOURS = np.array([[1.0, 0, 0], [0, 1, 0], [0, 1, 1]])
BACKGROUND = np.array([0.0, 0, 1])
LAYERS = np.where(SHAPES[..., None], COLOURS[:, None, None], BACKGROUND)
EMPTY = np.broadcast_to(BACKGROUND, LAYERS[0].shape)


@given(st.integers(0, 2**31), st.integers(1, 4), st.integers(1, 6), st.floats(0, 1))
def test_ami_is_scikit_learns_with_the_larger_entropy(seed, objects, slots, agreement):
    random = np.random.default_rng(seed)
    truth = random.integers(0, objects + 1, (9, 11))
    labels = np.where(random.random(truth.shape) < agreement, truth, random.integers(0, 9, (9, 11)))
    labels, counted = labels % slots, truth > 0
    expected = adjusted_mutual_info_score(truth[counted], labels[counted], average_method="max")
    assert metrics.foreground_ami(labels, truth) == pytest.approx(expected, abs=1e-8)


def test_ami_ignores_names_and_is_undefined_without_objects():
    truth = np.array([0, 1, 1, 2, 2])
    assert metrics.foreground_ami(np.array([3, 3, 3, 0, 0]), truth) == 1
    assert np.isnan(metrics.foreground_ami(truth, 0 * truth))


def test_overlaps_and_background_have_no_sole_owner():
    assert metrics.sole_owners(SHAPES).tolist() == [[1, 1, 0, 0, 2, 0, 3, 3, 3, 0]]


def test_true_layers_match_in_any_order_at_no_cost():
    layers = np.stack([LAYERS[2], EMPTY, LAYERS[0], LAYERS[1]])
    match = metrics.match_layers(layers, SHAPES, COLOURS, BACKGROUND)
    assert (match.mse, match.slots.tolist()) == (0, [2, 3, 0])


def test_a_missing_hidden_part_and_a_spare_object_both_cost():
    layers = np.stack([*LAYERS, EMPTY])
    layers[1, 0, 2:4] = BACKGROUND  # 2 pixels wrong in 2 channels
    layers[3, 0, 9, 0] = 1
    match = metrics.match_layers(layers, SHAPES, COLOURS, BACKGROUND)
    assert match.mse == pytest.approx((4 + 1) / 30 / 4)


def test_order_counts_by_overlap_and_colour_difference():
    weights = metrics.order_weights(SHAPES, COLOURS)
    assert weights.tolist() == [[0, 2 * 2, 0], [0, 0, 1], [0, 0, 0]]
    match = metrics.LayerMatch(0.0, np.array([2, 0, 1]))
    assert weights[match.in_order(np.array([1, 2, 0]))].sum() == 5
    assert weights[match.in_order(np.array([2, 1, 0]))].sum() == 4
    unmatched = metrics.LayerMatch(0.0, np.array([-1, 0, 1]))
    assert weights[unmatched.in_order(np.array([1, 2, 0]))].sum() == 1


def test_log_likelihood_is_a_gaussians_of_width_three_tenths():
    expected = stats.norm.logpdf(LAYERS[0], LAYERS[1], 0.3).sum()
    assert metrics.log_likelihood(LAYERS[1], LAYERS[0]) == pytest.approx(expected)


def test_the_confusion_of_counts_is_scikit_learns():
    counts, truth = np.array([2, 3, 5, 2, 0]), np.array([2, 2, 3, 2, 3])
    expected = confusion_matrix(truth, counts, labels=range(6))
    np.testing.assert_array_equal(metrics.count_confusion(counts, truth), expected)
