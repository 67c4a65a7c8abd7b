"""CLEAR MOT (Bernardin and Stiefelhagen, 2008)."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Float, Integer, Shaped
from scipy.optimize import linear_sum_assignment

from gswm_jax.metrics.step_means import ratio
from gswm_jax.presence import is_present

MATCHING_IOU = 0.5


@dataclasses.dataclass(frozen=True)
class TrackingErrors:
    """Counts over frames. Add two to pool them."""

    true_objects: int = 0
    misses: int = 0
    false_positives: int = 0
    switches: int = 0

    def __add__(self, other: "TrackingErrors") -> "TrackingErrors":
        pairs = zip(dataclasses.astuple(self), dataclasses.astuple(other), strict=True)
        return TrackingErrors(*(mine + theirs for mine, theirs in pairs))

    @property
    def mota(self) -> float:
        """1 is perfect, finding nothing scores 0, and there is no lower limit."""
        return 1 - ratio(self.misses + self.false_positives + self.switches, self.true_objects)


def tracking_errors(
    boxes: Float[np.ndarray, "*batch time slot 4"],
    presence: Shaped[np.ndarray, "*batch time slot"],
    ids: Integer[np.ndarray, "*batch time slot"],
    true_boxes: Float[np.ndarray, "*batch time object 4"],
    true_present: Bool[np.ndarray, "*batch time object"],
    true_ids: Integer[np.ndarray, "*batch time object"],
    *,
    centres_as_corners: bool = False,
) -> TrackingErrors:
    """Pools the errors of every episode. Boxes are centre x, centre y, width, height.

    `centres_as_corners` reads each centre as a top left corner, as the G-SWM release does. Use it
    only to compare with the paper's tables.
    """
    present = is_present(presence)
    errors = TrackingErrors()
    for episode in np.ndindex(boxes.shape[:-3]):
        overlap = _pairwise_iou(true_boxes[episode], boxes[episode], centres_as_corners)
        both_present = true_present[episode][:, :, None] & present[episode][:, None, :]
        overlap = np.where(both_present & (overlap >= MATCHING_IOU), overlap, 0.0)
        matches, switches = _follow(overlap, true_ids[episode], ids[episode])
        true_objects, predicted = int(true_present[episode].sum()), int(present[episode].sum())
        errors += TrackingErrors(
            true_objects, true_objects - matches, predicted - matches, switches
        )
    return errors


def _pairwise_iou(
    true_boxes: Float[np.ndarray, "time object 4"],
    boxes: Float[np.ndarray, "time slot 4"],
    centres_as_corners: bool,
) -> Float[np.ndarray, "time object slot"]:
    first, second = true_boxes[:, :, None].astype(float), boxes[:, None].astype(float)
    anchor = 0.0 if centres_as_corners else 0.5
    # Empty and non-finite boxes give NaN, which matches nothing.
    with np.errstate(invalid="ignore", divide="ignore"):
        first_low, second_low = (box[..., :2] - anchor * box[..., 2:] for box in (first, second))
        high = np.minimum(first_low + first[..., 2:], second_low + second[..., 2:])
        shared = np.maximum(high - np.maximum(first_low, second_low), 0).prod(-1)
        return shared / (first[..., 2:].prod(-1) + second[..., 2:].prod(-1) - shared)


def _follow(
    overlap: Float[np.ndarray, "time object slot"],
    true_ids: Integer[np.ndarray, "time object"],
    ids: Integer[np.ndarray, "time slot"],
) -> tuple[int, int]:
    """Counts matches and switches, given overlaps that are zero for pairs that may not match."""
    last_partner: dict[int, int] = {}
    matches = switches = 0
    for frame, true_id, track_id in zip(overlap, true_ids.tolist(), ids.tolist(), strict=True):
        rows, columns = np.nonzero(frame)
        open_pairs = list(zip(rows.tolist(), columns.tolist(), strict=True))

        # A standing pair holds for as long as it overlaps enough, even against a closer box.
        kept_rows, kept_columns = set(), set()
        for row, column in open_pairs:
            standing = last_partner.get(true_id[row]) == track_id[column]
            if standing and row not in kept_rows and column not in kept_columns:
                kept_rows.add(row)
                kept_columns.add(column)
        matches += len(kept_rows)
        if all(row in kept_rows or column in kept_columns for row, column in open_pairs):
            continue

        # The bonus outweighs any sum of overlaps: most pairs first, then best overlap.
        worth = np.where(frame > 0, frame + min(frame.shape), 0.0)
        worth[list(kept_rows)] = 0
        worth[:, list(kept_columns)] = 0
        for row, column in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
            if worth[row, column] > 0:
                matches += 1
                switches += last_partner.get(true_id[row], track_id[column]) != track_id[column]
                last_partner[true_id[row]] = track_id[column]
    return matches, switches
