"""Tracks in the MOTChallenge layout."""

from collections.abc import Iterator

import numpy as np

from gswm_jax.presence import is_present
from gswm_jax.trained.snapshots import Snapshot


def mot_lines(example: Snapshot) -> Iterator[str]:
    """frame, id, left, top, width, height, confidence, -1, -1, -1, for each present object.

    The layout has no header, and counts frames, ids and pixels from 1.
    """
    arrays = example.frame_number, example.ids, example.boxes, example.presence
    for number, ids, boxes, presence in zip(*map(np.asarray, arrays), strict=True):
        for slot in sorted(np.flatnonzero(is_present(presence)), key=ids.__getitem__):
            x, y, width, height = boxes[slot].tolist()
            yield (
                f"{number + 1},{ids[slot] + 1},{x - width / 2 + 1:.3f},{y - height / 2 + 1:.3f},"
                f"{width:.3f},{height:.3f},{presence[slot]:.4f},-1,-1,-1\n"
            )
