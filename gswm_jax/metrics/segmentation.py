"""Agreement between two labellings of the same pixels."""

import itertools

import numpy as np
from jaxtyping import Integer


def foreground_ari(
    labels: Integer[np.ndarray, "*pixels"], true_labels: Integer[np.ndarray, "*pixels"]
) -> float:
    """The adjusted Rand index over the pixels whose true label is not 0; NaN if there are none.

    Labels are not negative. All axes are pooled: pass a frame to score grouping alone, or a video
    to also score whether each object keeps its label.
    """
    foreground = true_labels != 0
    if not foreground.any():
        return float("nan")
    rows, columns = true_labels[foreground].astype(int), labels[foreground].astype(int)
    together = _pairs_sharing(rows * (columns.max() + 1) + columns)
    truly_together, put_together = _pairs_sharing(rows), _pairs_sharing(columns)
    if together == truly_together == put_together:
        return 1.0
    by_chance = truly_together * put_together / (len(rows) * (len(rows) - 1) // 2)
    return (together - by_chance) / ((truly_together + put_together) / 2 - by_chance)


def foreground_ami(
    labels: Integer[np.ndarray, "*pixels"], true_labels: Integer[np.ndarray, "*pixels"]
) -> float:
    """Adjusted mutual information over the same pixels as `foreground_ari`.

    It is normalised by the larger of the two entropies, as in GMIOO's tables.
    """
    foreground = true_labels != 0
    if not foreground.any():
        return float("nan")
    rows, columns = true_labels[foreground].astype(int), labels[foreground].astype(int)
    true_sizes, sizes = _group_sizes(rows), _group_sizes(columns)
    shared = _group_sizes(rows * (columns.max() + 1) + columns)
    if len(shared) == len(true_sizes) == len(sizes):
        return 1.0
    entropies = _entropy(true_sizes), _entropy(sizes)
    by_chance = _expected_information(true_sizes, sizes)
    return (sum(entropies) - _entropy(shared) - by_chance) / (max(entropies) - by_chance)


def label_by_id(
    segmentation: Integer[np.ndarray, "*batch height width"],
    ids: Integer[np.ndarray, "*batch slot"],
) -> Integer[np.ndarray, "*batch height width"]:
    """Turns slot + 1 into id + 1, which still names one object after its slot is reused."""
    labels = np.insert(np.maximum(ids + 1, 0), 0, 0, axis=-1)
    return np.take_along_axis(labels[..., None, :], segmentation, axis=-1)


def _group_sizes(labels: Integer[np.ndarray, " pixel"]) -> Integer[np.ndarray, " group"]:
    sizes = np.bincount(labels)
    return sizes[sizes > 0]


def _entropy(sizes: Integer[np.ndarray, " group"]) -> float:
    shares = sizes / sizes.sum()
    return float(-shares @ np.log(shares))


def _expected_information(
    sizes: Integer[np.ndarray, " group"], other_sizes: Integer[np.ndarray, " other"]
) -> float:
    """Between shuffled labellings, in which each pair of groups' overlap is hypergeometric."""
    pixels = sizes.sum()
    log_factorials = np.log(np.arange(pixels + 1).clip(1)).cumsum()

    def log_choices(among: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return log_factorials[among] - log_factorials[chosen] - log_factorials[among - chosen]

    expected = 0.0
    for a, b in itertools.product(sizes, other_sizes):
        both = np.arange(max(1, a + b - pixels), min(a, b) + 1)
        ways = log_choices(a, both) + log_choices(pixels - a, b - both) - log_choices(pixels, b)
        expected += np.exp(ways) @ (both / pixels * np.log(pixels * both / (a * b)))
    return float(expected)


def _pairs_sharing(labels: Integer[np.ndarray, " pixel"]) -> int:
    """A Python integer, since the product of two such counts overflows 64 bits on a video."""
    sizes = np.bincount(labels)
    return int((sizes * (sizes - 1) // 2).sum())
