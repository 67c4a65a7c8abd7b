"""AIR's settings. The defaults are those of GMIOO's supplement."""

import dataclasses

from gswm_jax.stills.config import AttentionConfig, Steps


@dataclasses.dataclass(frozen=True)
class AIRConfig(AttentionConfig):
    """docs/stills.md explains each field."""

    background: str = "known"
    code_size: int = 32
    further_object: float = 1e-6  # what each object multiplies a count's prior by
    temperature: tuple[float, float] = (2.0, 0.5)  # of the relaxed presence: first, last
    temperature_steps: Steps = (0, 39_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_within(1, 4096, "code_size")
        self.require(0 < self.further_object < 1, "further_object", "between 0 and 1")
        self.require(min(self.temperature) > 0, "temperature", "(first, last), both positive")
        self.require_in_order("temperature_steps")


NARROW = AIRConfig(
    narrow=True,
    hidden_size=64,
    code_size=12,
    sigma=0.5,
    colour_size=4,
    temperature=(1.0, 0.5),
    temperature_steps=(0, 2000),
    background_pull_steps=(0, 200),
)
