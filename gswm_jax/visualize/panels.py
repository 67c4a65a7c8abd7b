"""Pictures or animations laid out in a labelled grid."""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import UInt8

from gswm_jax.errors import InputError
from gswm_jax.visualize.palette import BACKDROP, PAPER
from gswm_jax.visualize.text import label_picture

_GAP = 8
_LABEL_HEIGHT = 18


def side_by_side(
    panels: Sequence[np.ndarray], labels: Sequence[str] = (), *, columns: int | None = None
) -> UInt8[np.ndarray, "*time height width 3"]:
    """Lays uint8 pictures [H, W, 3] or animations [T, H, W, 3] out in rows, each under its label.

    Panels may differ in size, and there may be fewer labels than panels. A still picture, or an
    animation that has ended, holds its last frame.
    """
    if not panels or any(p.dtype != np.uint8 or p.ndim not in (3, 4) for p in panels):
        raise InputError("side_by_side needs uint8 panels of shape [H, W, 3] or [T, H, W, 3]")
    columns = min(columns or len(panels), len(panels))
    clips = [panel.reshape(-1, *panel.shape[-3:]) for panel in panels]
    steps, height, width, _ = np.max([clip.shape for clip in clips], axis=0)
    headers = [
        _LABEL_HEIGHT + _GAP // 2 if any(labels[row * columns : (row + 1) * columns]) else 0
        for row in range(math.ceil(len(panels) / columns))
    ]
    bottoms = np.cumsum(np.add(headers, height + _GAP))
    blank = np.full((bottoms[-1] + _GAP, columns * (width + _GAP) + _GAP, 3), BACKDROP, np.uint8)
    sheet = blank[None].repeat(steps, axis=0)
    for index, clip in enumerate(clips):
        row, column = divmod(index, columns)
        top, left = bottoms[row] - height, _GAP + column * (width + _GAP)
        cell = sheet[:, top : top + clip.shape[1], left : left + clip.shape[2]]
        cell[: len(clip)], cell[len(clip) :] = clip, clip[-1]
        if index < len(labels) and labels[index]:
            label = label_picture(labels[index], _LABEL_HEIGHT, PAPER, BACKDROP)[:, :width]
            top -= headers[row]
            sheet[:, top : top + _LABEL_HEIGHT, left : left + label.shape[1]] = label
    return sheet if any(panel.ndim == 4 for panel in panels) else sheet[0]
