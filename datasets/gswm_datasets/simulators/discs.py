"""The look of the flat worlds: soft-edged discs of one size, later ones over earlier ones."""

import abc
import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, UInt8

from gswm_datasets.simulators.simulator import Simulator, to_pixels

RED, LIME, BLUE = (255.0, 0.0, 0.0), (0.0, 255.0, 0.0), (0.0, 0.0, 255.0)
YELLOW, CYAN, MAGENTA = (255.0, 255.0, 0.0), (0.0, 255.0, 255.0), (255.0, 0.0, 255.0)


class DiscSetting(NamedTuple):
    colours: Array  # float32 [object, 3], from 0 to 255
    corridors: Array | None = None  # bool [row, column], in the maze


@dataclasses.dataclass(frozen=True, kw_only=True)
class DiscWorld(Simulator):
    """A simulator whose poses are the centres of discs, as (x, y) in pixels."""

    @property
    @abc.abstractmethod
    def pixel_radius(self) -> float: ...

    def ground(self, setting: DiscSetting) -> Float[Array, "height width"]:
        """The gray level behind the discs, from 0 to 255."""
        return jnp.zeros(self.frame_size, jnp.float32)

    def draw(
        self, setting: DiscSetting, pose: Float[Array, "object 2"], present: Bool[Array, " object"]
    ) -> UInt8[Array, "height width 3"]:
        channels = [self.ground(setting)] * 3
        for index in range(len(pose)):
            opacity = self._opacity(pose[index], present[index])
            channels = [
                below + opacity * (setting.colours[index, channel] - below)
                for channel, below in enumerate(channels)
            ]
        return to_pixels(*channels)

    def segment(
        self, setting: DiscSetting, pose: Float[Array, "object 2"], present: Bool[Array, " object"]
    ) -> UInt8[Array, "height width"]:
        labels = jnp.zeros(self.frame_size, jnp.uint8)
        for index in range(len(pose)):
            labels = jnp.where(self._opacity(pose[index], present[index]) > 0.5, index + 1, labels)
        return labels

    def boxes(
        self, setting: DiscSetting, pose: Float[Array, "object 2"]
    ) -> Float[Array, "object 4"]:
        return jnp.concatenate([pose, jnp.full_like(pose, 2 * self.pixel_radius)], axis=-1)

    def _opacity(
        self, centre: Float[Array, "2"], present: Bool[Array, ""]
    ) -> Float[Array, "height width"]:
        # The published datasets warp a bitmap whose disc is slightly small and off centre.
        # Their checkpoints were trained on that look, so it is kept.
        margin = self.pixel_radius / 17
        x, y = centre + (0.5 * self.scale - margin)
        edge = max(1.0, self.pixel_radius / 5)
        height, width = self.frame_size
        across = jnp.arange(width, dtype=jnp.float32) + 0.5 - x
        down = jnp.arange(height, dtype=jnp.float32) + 0.5 - y
        distance = jnp.sqrt(down[:, None] ** 2 + across**2)
        return jnp.clip(0.5 + (self.pixel_radius - margin - distance) / edge, 0, 1) * present
