"""Mean Euclidean distance (MED) between imagined and true positions, and its baselines."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Float, Integer, Shaped
from scipy.optimize import linear_sum_assignment

from gswm_jax.metrics.step_means import StepMeans, ratio
from gswm_jax.presence import is_present

# About the mean distance between two random points of the frame: a miss costs a blind guess.
MISS_PENALTY = 0.5


@dataclasses.dataclass(frozen=True)
class PositionErrors:
    """Distances as fractions of the frame. Add two to pool them."""

    matched: StepMeans = dataclasses.field(default_factory=StepMeans)
    penalised: StepMeans = dataclasses.field(default_factory=StepMeans)

    def __add__(self, other: "PositionErrors") -> "PositionErrors":
        return PositionErrors(self.matched + other.matched, self.penalised + other.penalised)

    @property
    def med(self) -> Float[np.ndarray, " time"]:
        """The mean over matched objects. One that was never found costs nothing here."""
        return self.matched.by_step

    @property
    def med10(self) -> float:
        return float(self.matched.first(10).sum())

    @property
    def med10_penalised(self) -> float:
        """Over all true objects, each capped at the cost of a miss, so that missing never pays."""
        return float(self.penalised.first(10).sum())

    @property
    def coverage(self) -> float:
        """The share of true objects that were matched."""
        return ratio(self.matched.count[:1].sum(), self.penalised.count[:1].sum())


def position_errors(
    boxes: Float[np.ndarray, "*batch time slot 4"],
    presence: Shaped[np.ndarray, "*batch time slot"],
    true_boxes: Float[np.ndarray, "*batch time object 4"],
    true_present: Bool[np.ndarray, "*batch time object"],
    frame_size: tuple[int, int],
) -> PositionErrors:
    """Matches slots to objects once, in the first step, and follows those pairs.

    The arrays hold the imagined steps only; `frame_size` is height, width. A true object counts
    from the first step until it leaves.
    """
    extent = np.array(frame_size[::-1], float)
    centres, true_centres = boxes[..., :2] / extent, true_boxes[..., :2] / extent
    counted = np.logical_and.accumulate(true_present, axis=-2)
    distances = np.full(counted.shape, np.inf)
    found = np.zeros(counted.shape, bool)
    for episode in np.ndindex(boxes.shape[:-3]):
        objects, slots = _match(
            true_centres[episode][0],
            counted[episode][0],
            centres[episode][0],
            is_present(presence[episode][0]),
        )
        offsets = centres[episode][:, slots] - true_centres[episode][:, objects]
        distances[episode][:, objects] = np.linalg.norm(offsets, axis=-1)
        found[episode][:, objects] = True
    return _pooled(distances, counted, found)


def _match(
    true_centres: Float[np.ndarray, "object 2"],
    true_present: Bool[np.ndarray, " object"],
    centres: Float[np.ndarray, "slot 2"],
    present: Bool[np.ndarray, " slot"],
) -> tuple[Integer[np.ndarray, " pair"], Integer[np.ndarray, " pair"]]:
    objects = np.flatnonzero(true_present)
    slots = np.flatnonzero(present & np.isfinite(centres).all(-1))
    cost = np.square(true_centres[objects, None] - centres[slots]).sum(-1)
    rows, columns = linear_sum_assignment(cost)
    return objects[rows], slots[columns]


def baseline_errors(
    last_boxes: Float[np.ndarray, "*batch object 4"],
    last_velocity: Float[np.ndarray, "*batch object 2"],
    true_boxes: Float[np.ndarray, "*batch time object 4"],
    true_present: Bool[np.ndarray, "*batch time object"],
    frame_size: tuple[int, int],
    *,
    bounce: bool,
) -> PositionErrors:
    """The errors of carrying on from the true state in the last observed frame.

    Objects keep their velocity and ignore each other; with `bounce` the frame's edges reflect them.
    """
    extent = np.array(frame_size[::-1], float)
    start, size = last_boxes[..., None, :, :2], last_boxes[..., None, :, 2:]
    elapsed = np.arange(1, true_boxes.shape[-3] + 1)[:, None, None]
    centres = start + elapsed * last_velocity[..., None, :, :]
    if bounce:
        # Folding the straight path at the walls gives a triangle wave.
        room = np.maximum(extent - size, 1e-9)
        centres = size / 2 + room - np.abs((centres - size / 2) % (2 * room) - room)
    # Each guess already belongs to one object, so there is nothing to match.
    distances = np.linalg.norm((centres - true_boxes[..., :2]) / extent, axis=-1)
    counted = np.logical_and.accumulate(true_present, axis=-2)
    return _pooled(distances, counted, found=counted)


def _pooled(
    distances: Float[np.ndarray, "*batch time object"],
    counted: Bool[np.ndarray, "*batch time object"],
    found: Bool[np.ndarray, "*batch time object"],
) -> PositionErrors:
    distances, counted, found = (x.swapaxes(-1, -2) for x in (distances, counted, found))
    return PositionErrors(
        matched=StepMeans.of(distances, counted & found),
        penalised=StepMeans.of(np.fmin(distances, MISS_PENALTY), counted),
    )
