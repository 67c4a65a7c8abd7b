"""The settings of evaluation on still images."""

import dataclasses

from gswm_jax.stills.config import MAX_SLOTS
from gswm_jax.trained.inputs import whole_number
from gswm_jax.trained.still_scenes import MAX_DRAWN_IMAGES

_RANGES = {
    "sampled_runs": (0, 100),
    "seed": (0, 2**32 - 1),
    "batch_size": (1, 65_536),
    "validation_images": (1, 1_000_000),
    "figure_images": (0, MAX_DRAWN_IMAGES),
}


@dataclasses.dataclass(frozen=True)
class StillEvaluationConfig:
    four_object_slots: tuple[int, ...] = (4, 10)  # the four-object split is scored with each
    sampled_runs: int = 0  # the paper's tables average 5; with 0, every latent takes its mean
    seed: int = 0
    batch_size: int = 128
    validation_images: int = 512
    figure_images: int = 8

    def __post_init__(self) -> None:
        for name, limits in _RANGES.items():
            whole_number(getattr(self, name), f"evaluation.{name}", *limits)
        for slots in self.four_object_slots:
            whole_number(slots, "Each of evaluation.four_object_slots", 1, MAX_SLOTS)
