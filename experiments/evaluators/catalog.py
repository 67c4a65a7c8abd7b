"""The evaluators, by the names that a config uses."""

from collections.abc import Iterable

from experiments.evaluators.evaluator import Evaluator
from experiments.evaluators.futures import Corridors, Modes
from experiments.evaluators.pictures import ImaginedFrames, Reconstruction, Segmentation
from experiments.evaluators.prediction import Prediction
from experiments.evaluators.tracking import Occupancy, Tracking

EVALUATORS: dict[str, type[Evaluator]] = {
    "tracking": Tracking,
    "prediction": Prediction,
    "reconstruction": Reconstruction,
    "frames": ImaginedFrames,
    "segmentation": Segmentation,
    "corridors": Corridors,
    "modes": Modes,
}


def start_evaluators(names: Iterable[str]) -> list[Evaluator]:
    """Occupancy always runs, because training watches it for collapse."""
    return [*(EVALUATORS[name]() for name in dict.fromkeys(names)), Occupancy()]
