"""GMIOO's settings. The defaults are the published model."""

import dataclasses

from gswm_jax.stills.config import MAX_ITERATIONS, AttentionConfig, Steps


@dataclasses.dataclass(frozen=True)
class GMIOOConfig(AttentionConfig):
    """docs/stills.md explains each field."""

    shape_size: int = 32
    alpha: float = 1e-3

    # The ablations.
    iterations: int = 2
    initialiser: str = "network"  # or "random"

    # Over these steps, the gradient turns from the blended picture's error to the bound's.
    mixture_steps: Steps = (19_500, 39_000)
    training_iterations: int = 0  # unless 0, training refines at most so often
    reorder: bool = False  # sort the layers after each pass
    sharpness: int = 1  # multiplies the log-odds of a shape, once it is pasted

    # Over these steps, the gradient's sigma moves from `first_sigma`, unless that is 0, and what it
    # charges for each object rises from 0.
    strictness_steps: Steps = (0, 1)
    first_sigma: float = 0.0
    object_cost: float = 0.0  # nats, beyond the prior's

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_within(1, 4096, "shape_size")
        self.require(self.alpha > 0, "alpha", "positive")
        self.require(self.initialiser in ("network", "random"), "initialiser", "network or random")
        self.require_within(int(self.initialiser == "random"), MAX_ITERATIONS, "iterations")
        self.require_within(0, MAX_ITERATIONS, "training_iterations")
        self.require_in_order("mixture_steps")
        self.require_within(1, 8, "sharpness")
        self.require(self.first_sigma >= 0, "first_sigma", "0 or more")
        self.require(self.object_cost >= 0, "object_cost", "0 or more")
        self.require_in_order("strictness_steps")


NARROW = GMIOOConfig(
    narrow=True,
    reorder=True,
    hidden_size=64,
    shape_size=8,
    colour_size=4,
    iterations=1,
    sigma=0.5,
    background_pull_steps=(0, 200),
    mixture_steps=(1200, 4000),
)
