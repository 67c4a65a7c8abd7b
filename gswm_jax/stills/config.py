"""The settings that GMIOO, AIR and N-EM have in common."""

import dataclasses

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from gswm_jax.errors import require_setting

MAX_IMAGE_SIDE = 256
MAX_SLOTS = 64
MAX_ITERATIONS = 100

Steps = tuple[int, int]
"""The training steps at which a change begins and ends."""


def progress(steps: Steps, step: ArrayLike) -> Float[Array, "..."]:
    """From 0 before these steps to 1 after them."""
    first, last = steps
    return jnp.clip((jnp.asarray(step) - first) / (last - first), 0, 1)


@dataclasses.dataclass(frozen=True)
class StillConfig:
    """docs/stills.md explains each field."""

    frame_size: tuple[int, int] = (48, 48)  # height, width
    channels: int = 3
    slots: int = 4
    sigma: float = 0.3
    hidden_size: int = 256
    patch_size: int = 20
    object_size: float = 0.5  # a typical box's side, as a fraction of the image's
    narrow: bool = False  # dense layers that look through a window, in place of convolutions
    dtype: str = "float32"  # of the layers' products; weights, geometry and loss stay float32
    remat: bool = False  # recompute each scanned step in the backward pass, to save memory

    def __post_init__(self) -> None:
        self.require(
            len(self.frame_size) == 2 and all(8 <= n <= MAX_IMAGE_SIDE for n in self.frame_size),
            "frame_size",
            f"(height, width), each from 8 to {MAX_IMAGE_SIDE}",
        )
        self.require(self.channels in (1, 3), "channels", "1 or 3")
        self.require_within(1, MAX_SLOTS, "slots")
        self.require_within(2, 4096, "hidden_size")
        self.require_within(4, MAX_IMAGE_SIDE, "patch_size")
        self.require(self.patch_size % 4 == 0, "patch_size", "a multiple of 4")
        self.require(self.dtype in ("float32", "bfloat16"), "dtype", "float32 or bfloat16")
        self.require(self.sigma > 0, "sigma", "positive")
        self.require(0 < self.object_size < 1, "object_size", "between 0 and 1")

    def require(self, holds: bool, field: str, rule: str) -> None:
        require_setting(self, holds, field, rule)

    def require_within(self, low: int, high: int, *fields: str) -> None:
        for field in fields:
            self.require(low <= getattr(self, field) <= high, field, f"from {low} to {high}")

    def require_in_order(self, field: str) -> None:
        first, last = getattr(self, field)
        self.require(0 <= first < last, field, "(first, last), in order")

    @property
    def planar_shape(self) -> tuple[int, int, int]:
        return self.frame_size[0], self.channels, self.frame_size[1]

    def widths(self, *shares: int | float) -> tuple[int, ...]:
        """Hidden layers as shares of `hidden_size`. A narrow model keeps only the first."""
        return tuple(
            int(share * self.hidden_size) for share in shares[: 1 if self.narrow else None]
        )


@dataclasses.dataclass(frozen=True)
class AttentionConfig(StillConfig):
    """For the models that give each object a box and a code."""

    background: str = "inferred"  # or "known"
    background_pull_steps: Steps = (0, 19_500)
    colour_size: int = 32
    box_prior_std: float = 0.5
    fixed_size: bool = False  # every box's side is `object_size`

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.background in ("inferred", "known"), "background", "inferred or known")
        self.require_in_order("background_pull_steps")
        self.require_within(1, 4096, "colour_size")
        self.require(self.box_prior_std > 0, "box_prior_std", "positive")
