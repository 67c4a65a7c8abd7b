"""What every simulator provides: pure functions that move objects, draw them and label them."""

import abc
import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray, UInt8

REFERENCE_SIDE = 64
"""Lengths in the flat worlds are pixels of a frame whose shorter side is this long."""


class Trajectory(NamedTuple):
    """One episode without its pixels."""

    setting: Any  # a pytree of what never changes, such as colours and walls
    pose: Array  # float32 [time, object, coordinate], in the simulator's own terms
    present: Array  # bool [time, object]
    velocity: Array  # float32 [time, object, 2], in pixels a frame


@dataclasses.dataclass(frozen=True, kw_only=True)
class Simulator(abc.ABC):
    """A world seen through a frame of `frame_size`. Hashable, so that it can be static in jit."""

    frames: ClassVar[int] = 100
    training_frames: ClassVar[int] = 100  # training clips come from this many first frames
    train_episodes: ClassVar[int] = 10_000
    evaluation_episodes: ClassVar[int] = 200

    frame_size: tuple[int, int] = (REFERENCE_SIDE, REFERENCE_SIDE)  # height, width

    @property
    def scale(self) -> float:
        """Pixels in one unit of length."""
        return min(self.frame_size) / REFERENCE_SIDE

    @property
    def extent(self) -> Float[Array, "2"]:
        """The frame's far corner, as (x, y) in pixels."""
        return jnp.array(self.frame_size[::-1], jnp.float32)

    @abc.abstractmethod
    def simulate(self, key: PRNGKeyArray) -> Trajectory: ...

    @abc.abstractmethod
    def draw(
        self, setting: Any, pose: Float[Array, "object coordinate"], present: Bool[Array, " object"]
    ) -> UInt8[Array, "height width 3"]: ...

    @abc.abstractmethod
    def segment(
        self, setting: Any, pose: Float[Array, "object coordinate"], present: Bool[Array, " object"]
    ) -> UInt8[Array, "height width"]:
        """The visible object's index + 1 at each pixel, and 0 on the background."""

    @abc.abstractmethod
    def boxes(
        self, setting: Any, pose: Float[Array, "object coordinate"]
    ) -> Float[Array, "object 4"]:
        """Centre x, centre y, width and height of each whole object, in pixels."""

    def constants(self, setting: Any) -> dict[str, Array]:
        """Truth that holds for a whole episode."""
        return {}


def to_pixels(
    red: Float[Array, "height width"],
    green: Float[Array, "height width"],
    blue: Float[Array, "height width"],
) -> UInt8[Array, "height width 3"]:
    """Rounds planes that run from 0 to 255, and interleaves them."""
    # One word a pixel keeps the loop along rows, where it vectorises; an axis of 3 does not.
    low, middle, high = ((plane + 0.5).astype(jnp.int32) for plane in (red, green, blue))
    return (low | middle << 8 | high << 16)[..., None].view(jnp.uint8)[..., :3]
