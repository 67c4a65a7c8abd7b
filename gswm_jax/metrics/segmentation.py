"""Agreement between two labellings of the same pixels."""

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


def label_by_id(
    segmentation: Integer[np.ndarray, "*batch height width"],
    ids: Integer[np.ndarray, "*batch slot"],
) -> Integer[np.ndarray, "*batch height width"]:
    """Turns slot + 1 into id + 1, which still names one object after its slot is reused."""
    labels = np.insert(np.maximum(ids + 1, 0), 0, 0, axis=-1)
    return np.take_along_axis(labels[..., None, :], segmentation, axis=-1)


def _pairs_sharing(labels: Integer[np.ndarray, " pixel"]) -> int:
    """A Python integer, since the product of two such counts overflows 64 bits on a video."""
    sizes = np.bincount(labels)
    return int((sizes * (sizes - 1) // 2).sum())
