"""Scores for sampled futures, where no single path is the right one."""

import numpy as np
from jaxtyping import Bool, Float, Integer, Shaped

from gswm_jax.metrics.prediction import position_errors
from gswm_jax.metrics.step_means import StepMeans
from gswm_jax.presence import is_present


def agents_in_corridor(
    boxes: Float[np.ndarray, "*samples time slot 4"],
    presence: Shaped[np.ndarray, "*samples time slot"],
    corridors: Bool[np.ndarray, "rows columns"],
    frame_size: tuple[int, int],
) -> Integer[np.ndarray, "*samples time"]:
    """Counts the first step's objects that have been present and in corridors ever since.

    `corridors` is a grid that spans the frame; `frame_size` is height, width.
    """
    grid = np.array(corridors.shape)
    cell = np.floor(boxes[..., 1::-1] / np.array(frame_size) * grid)
    in_frame = ((cell >= 0) & (cell < grid)).all(-1)
    row, column = np.moveaxis(np.where(in_frame[..., None], cell, 0).astype(int), -1, 0)
    inside = is_present(presence) & in_frame & corridors[row, column]
    return np.logical_and.accumulate(inside, axis=-2).sum(-1)


def parting_at_junctions(
    boxes: Float[np.ndarray, "samples time slot 4"],
    presence: Shaped[np.ndarray, "samples time slot"],
    corridors: Bool[np.ndarray, "rows columns"],
    frame_size: tuple[int, int],
) -> tuple[StepMeans, StepMeans]:
    """Of pairs of samples that bring an agent to a junction together, how many part there.

    Also returns how many would if each took any way but back with equal chance.
    """
    # Agents move half a cell a step, so the middle of a cell is at odd numbers of halves.
    halves = np.rint(boxes[..., 1::-1] / np.array(frame_size) * 2 * np.array(corridors.shape))
    together = (halves[1:] == halves[:-1]).all(-1) & is_present(
        np.minimum(presence[1:], presence[:-1])
    )
    padded = np.pad(corridors, 1).astype(int)
    exits = corridors * (
        padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    )
    ways = np.zeros(together.shape, int)
    for cell in np.argwhere(exits > 2):
        ways[(halves[1:] == 2 * cell + 1).all(-1)] = exits[*cell] - 1
    # A sample that stalls or jumps has taken no way on.
    moves_on = np.abs(np.diff(halves, axis=1)).sum(-1)[:, 1:] == 1
    arriving = together[:, :-2] & together[:, 1:-1] & (ways[:, 1:-1] > 0)
    arriving &= moves_on[1:] & moves_on[:-1]
    parted, by_chance = ~together[:, 2:], 1 - 1 / np.maximum(ways[:, 1:-1], 1)
    found, fair = (
        StepMeans.of(x.swapaxes(1, 2), arriving.swapaxes(1, 2)) for x in (parted, by_chance)
    )
    return found, fair


def distance_travelled(
    boxes: Float[np.ndarray, "*batch time slot 4"], presence: Shaped[np.ndarray, "*batch time slot"]
) -> StepMeans:
    """The mean path length in pixels of the first step's objects. One that vanishes stops."""
    alive = np.logical_and.accumulate(is_present(presence), axis=-2)
    centres = boxes[..., :2]
    strides = np.linalg.norm(np.diff(centres, axis=-3, prepend=centres[..., :1, :, :]), axis=-1)
    paths = np.where(alive, strides, 0).cumsum(-2)
    return StepMeans.of(paths.swapaxes(-1, -2), alive[..., 0, :, None])


def sample_spread(
    boxes: Float[np.ndarray, "samples time slot 4"],
    presence: Shaped[np.ndarray, "samples time slot"],
    frame_size: tuple[int, int],
) -> StepMeans:
    """How far an object is from itself in the next sample, as a fraction of the frame."""
    present = is_present(presence)
    return position_errors(boxes[1:], present[1:], boxes[:-1], present[:-1], frame_size).matched


def nearest_mode(
    last_boxes: Float[np.ndarray, "*samples slot 4"],
    last_presence: Shaped[np.ndarray, "*samples slot"],
    ends: Float[np.ndarray, "mode 2"],
    radius: float,
) -> Integer[np.ndarray, "*samples"]:
    """The index of the end that each sample's most present object reached, or -1 for none.

    Only one object is read, so a sample cannot claim both ends by drawing a ball at each.
    """
    slot = last_presence.argmax(-1, keepdims=True)
    centre = np.take_along_axis(last_boxes[..., :2], slot[..., None], axis=-2)
    distances = np.linalg.norm(centre - ends, axis=-1)
    reached = is_present(last_presence).any(-1) & (distances.min(-1) <= radius)
    return np.where(reached, distances.argmin(-1), -1)
