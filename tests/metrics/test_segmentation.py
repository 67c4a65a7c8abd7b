import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from gswm_jax.metrics import foreground_ari, label_by_id


@pytest.mark.parametrize("shape", [(9, 7), (100, 64, 64)])
def test_ari_agrees_with_scikit_learn(shape):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, shape, dtype=np.uint8)
    labels = np.where(rng.random(shape) < 0.7, truth * 80, rng.integers(0, 5, shape, np.uint8))
    expected = adjusted_rand_score(truth[truth > 0], labels[truth > 0])
    assert foreground_ari(labels, truth) == pytest.approx(expected)


def test_labels_follow_ids_when_a_slot_is_reused():
    slots = np.array([[[0, 1, 2]], [[2, 1, 0]]], np.uint8)
    assert label_by_id(slots, np.array([[0, 5], [300, 5]])).tolist() == [[[0, 1, 6]], [[6, 301, 0]]]


def test_known_answers():
    truth = np.array([0, 0, 1, 1, 2, 2])
    assert foreground_ari(np.array([5, 3, 3, 3, 0, 0]), truth) == 1
    assert foreground_ari(np.zeros(6, int), truth) == 0
    assert np.isnan(foreground_ari(truth, np.zeros(6, int)))
