"""The ground truth in the authors' HDF5 files, converted to an episode's fields."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Float

from gswm_datasets.dataset import Episode
from gswm_datasets.simulators.simulator import REFERENCE_SIDE
from gswm_datasets.simulators.single_ball import RADIUS

Column = Callable[[str], np.ndarray]
"""Reads one episode's part of the named array."""


def resampled(
    truth: Episode, stored_size: tuple[int, int], size: tuple[int, int], stride: int
) -> Episode:
    """The truth for frames that were strided and stretched from `stored_size` to `size`."""
    scale = (np.array(size) / stored_size)[::-1]
    return truth | {
        "boxes": (truth["boxes"][::stride] * np.tile(scale, 2)).astype(np.float32),
        "velocity": (truth["velocity"][::stride] * scale * stride).astype(np.float32),
        "present": truth["present"][::stride],
        "ids": truth["ids"][::stride],
    }


def _balls(column: Column) -> Episode:
    present = (column("present") > 0) & (column("in_camera") > 0)
    truth = _discs(column("positions"), column("velocities"), 2 * column("sizes"), present)
    return truth | {"ids": (column("ids") * present).astype(np.int32)}


def _single_ball(column: Column) -> Episode:
    centres = column("positions")[:, None].astype(np.float64)
    present = np.ones(centres.shape[:2], bool)
    return _discs(centres, _steps(centres), np.full(present.shape, 2 * RADIUS), present)


def _maze(column: Column) -> Episode:
    corridors = column("grids") > 0
    cell = REFERENCE_SIDE / len(corridors)
    # Cells are stored as (row, column) for every second frame; between them an agent is halfway.
    doubled = np.repeat(column("trajs")[..., ::-1], 2, axis=0)
    centres = ((doubled[:-1] + doubled[1:]) / 2 + 0.5) * cell
    present = np.repeat(column("pres") > 0, 2, axis=0)[:-1]
    truth = _discs(centres, _steps(centres), np.full(present.shape, cell), present)
    return truth | {"corridors": corridors}


def _steps(centres: Float[np.ndarray, "time object 2"]) -> Float[np.ndarray, "time object 2"]:
    """The move to the next frame; the last frame repeats the one before."""
    moves = np.diff(centres, axis=0)
    return np.concatenate([moves, moves[-1:]])


def _discs(
    centres: Float[np.ndarray, "time object 2"],
    velocity: Float[np.ndarray, "time object 2"],
    diameters: Float[np.ndarray, "time object"],
    present: Bool[np.ndarray, "time object"],
) -> Episode:
    return {
        "boxes": np.dstack([centres, diameters, diameters]) * present[..., None],
        "velocity": velocity * present[..., None],
        "present": present,
        "ids": present * np.arange(1, present.shape[1] + 1, dtype=np.int32),
    }


TRUTH_READERS: dict[str, Callable[[Column], Episode]] = {
    "balls_occlusion": _balls,
    "balls_interaction": _balls,
    "balls_two_layer": _balls,
    "balls_two_layer_dense": _balls,
    "single_ball": _single_ball,
    "maze": _maze,
}
