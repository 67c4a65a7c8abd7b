"""N-EM's settings. The defaults are those of GMIOO's supplement, for shapes."""

import dataclasses

from gswm_jax.stills.config import MAX_ITERATIONS, StillConfig


@dataclasses.dataclass(frozen=True)
class NEMConfig(StillConfig):
    """docs/stills.md explains each field."""

    sigma: float = 0.25
    hidden_size: int = 32
    state_size: int = 16
    iterations: int = 10
    noise: float = 0.2  # the share of pixels that the encoder sees replaced
    regulariser: float = 1.0
    whiten: bool = False  # the encoder's input

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_within(1, 4096, "state_size")
        self.require_within(1, MAX_ITERATIONS, "iterations")
        self.require_within(0, 1, "noise")
        self.require(self.regulariser >= 0, "regulariser", "0 or more")


NARROW = NEMConfig(
    narrow=True, hidden_size=64, state_size=32, patch_size=24, object_size=0.4, noise=0.0
)
