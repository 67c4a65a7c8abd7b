"""G-SWM's settings. The defaults are the published model for bouncing balls."""

import dataclasses
import functools
import math

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from gswm_jax.errors import require_setting

MAX_FRAME_SIDE = 1024
MAX_CELLS = 4096
MAX_SLOTS = 256
MAX_BRANCHES = 64


@dataclasses.dataclass(frozen=True)
class Ramp:
    """A value that moves linearly from `start` to `end` between two training steps."""

    start: float
    end: float
    steps: tuple[int, int] = (0, 1)

    @classmethod
    def constant(cls, value: float) -> "Ramp":
        return cls(value, value)

    def __call__(self, step: ArrayLike) -> Float[Array, "..."]:
        first, last = self.steps
        progress = jnp.clip((jnp.asarray(step) - first) / max(last - first, 1), 0, 1)
        return self.start + (self.end - self.start) * progress


@dataclasses.dataclass(frozen=True)
class GSWMConfig:
    """docs/model.md explains each field."""

    frame_size: tuple[int, int] = (64, 64)  # height, width
    grid: tuple[int, int] = (4, 4)  # rows, columns
    slots: int = 10
    background: bool = False
    glimpse_size: int = 16

    # The ablations.
    environment: str = "crop"  # "whole" is no_aoe, "none" is no_sa
    state_size: int = 128  # 0 is no_mu, also called deter

    what_size: int = 64
    context_size: int = 128
    memory_size: int = 128
    hidden_size: int = 128
    embedding_size: int = 128
    dtype: str = "float32"
    remat: bool = False  # compute each frame again in the backward pass, to save memory

    # Class names: built in, or among the `parts` given to the model.
    image_encoder: str = "ResNetEncoder"
    glimpse_encoder: str = "ConvGlimpseEncoder"
    decoder: str = "ConvGlimpseDecoder"
    background_encoder: str = "ConvBackgroundEncoder"
    background_decoder: str = "ConvBackgroundDecoder"
    interaction: str = "PairwiseInteraction"
    prior: str = "BeliefMLP"

    # How far an object can change in a frame, and how far around it the model looks.
    size_step: float = 0.1
    position_step: float = 0.2
    depth_step: float = 1.0
    what_step: float = 0.2
    proposal_margin: tuple[float, float] = (0.0, 0.2)
    environment_margin: float = 0.25

    rejection_overlap: float = 0.8
    discovery_dropout: float = 0.5
    conditioning_std: float = 0.1

    sigma: Ramp = Ramp(0.2, 0.2)
    size_prior: Ramp = Ramp(-1.5, -1.5)  # the logit of height; width is as many pixels
    size_prior_std: float = 0.1
    presence_prior: float = 1e-10
    auxiliary_presence: bool = True

    # Changes that make the narrow models learn quickly. The defaults leave them out.
    duplicate_overlap: float = 1.0  # drop a candidate that a stronger one overlaps by more
    misfit_limit: float = 0.0  # drop an object with this many times the background's error
    discovery_norm: bool = True
    motion_features: bool = False
    calm_start: bool = False
    momentum: bool = False  # an object repeats its last move, unless the networks correct it
    depth_decay: float = 0.0  # the share of its depth that an object forgets in a frame
    colour_tolerance: float = 0.0  # how far apart in RGB two colours can be and still match
    twin_overlap: float = 1.0  # with `misfit_limit`: end the younger of two tracks above this IoU
    select_first: bool = False  # only the objects that selection keeps interact, new with old
    branches: int = 4  # of `BranchingPrior`
    still_background: bool = False  # each frame is read alone, and imagining holds the last
    context_weight: float = 1.0  # what the background's code pays for a nat of its KL
    posterior_environment: bool = True  # off, only imagining reads the surroundings
    second_look: bool = False  # depth, size and appearance are read again in each frame

    def __post_init__(self) -> None:
        require = functools.partial(require_setting, self)

        def within(sides: tuple[int, ...], low: int, high: int) -> bool:
            return len(sides) == 2 and all(low <= side <= high for side in sides)

        require(
            within(self.frame_size, 8, MAX_FRAME_SIDE),
            "frame_size",
            f"(height, width), each from 8 to {MAX_FRAME_SIDE}",
        )
        require(
            within(self.grid, 1, MAX_CELLS) and self.cells <= MAX_CELLS,
            "grid",
            f"(rows, columns), with at most {MAX_CELLS} cells",
        )
        require(1 <= self.slots <= MAX_SLOTS, "slots", f"from 1 to {MAX_SLOTS}")
        require(self.environment in ("crop", "whole", "none"), "environment", "crop, whole or none")
        require(self.dtype in ("float32", "bfloat16"), "dtype", "float32 or bfloat16")
        require(self.misfit_limit >= 0, "misfit_limit", "positive, or 0 for none")
        require(0 <= self.depth_decay <= 1, "depth_decay", "from 0 to 1")
        require(self.colour_tolerance >= 0, "colour_tolerance", "positive, or 0 for none")
        require(self.state_size >= 0, "state_size", "0 or more")
        require(
            self.state_size > 0 or self.prior != "BranchingPrior",
            "state_size",
            "positive, for the state is what branches",
        )
        require(1 <= self.branches <= MAX_BRANCHES, "branches", f"from 1 to {MAX_BRANCHES}")
        require(self.context_weight >= 0, "context_weight", "0 or more")
        for field in ("what", "context", "memory", "hidden", "embedding", "glimpse"):
            require(getattr(self, f"{field}_size") > 0, f"{field}_size", "positive")
        require(0 < self.presence_prior < 1, "presence_prior", "between 0 and 1")
        require(0 <= self.discovery_dropout <= 1, "discovery_dropout", "from 0 to 1")
        require(min(self.sigma.start, self.sigma.end) > 0, "sigma", "positive")

    @property
    def cells(self) -> int:
        return math.prod(self.grid)

    @property
    def attribute_size(self) -> int:
        """Depth, where and what together."""
        return 1 + 4 + self.what_size

    def size_logits(self, height_logit: ArrayLike) -> Float[Array, "2"]:
        """The (width, height) logits of a box that is square in pixels."""
        height = jnp.asarray(height_logit)
        aspect = self.frame_size[0] / self.frame_size[1]
        width = jnp.minimum(aspect / (1 + jnp.exp(-height)), 0.99)
        return jnp.stack([jnp.log(width / (1 - width)), height])
