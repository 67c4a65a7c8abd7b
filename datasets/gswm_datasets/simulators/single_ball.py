"""One ball that falls to the middle and then goes left or right: the smallest branching future."""

import dataclasses
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from gswm_datasets.simulators.discs import RED, DiscSetting, DiscWorld
from gswm_datasets.simulators.simulator import REFERENCE_SIDE, Trajectory

RADIUS = 7.0
STEPS_A_LEG = 4


@dataclasses.dataclass(frozen=True, kw_only=True)
class SingleBall(DiscWorld):
    """The path stretches with the frame, and the ball stays round."""

    frames: ClassVar[int] = 2 * STEPS_A_LEG + 1
    training_frames: ClassVar[int] = frames
    evaluation_episodes: ClassVar[int] = 100

    @property
    def pixel_radius(self) -> float:
        return RADIUS * self.scale

    def simulate(self, key: PRNGKeyArray) -> Trajectory:
        side = jax.random.rademacher(key, (), jnp.float32)
        # Counted from the fork, and one frame past the end to give the last frame a velocity.
        steps = jnp.arange(self.frames + 1, dtype=jnp.float32) - STEPS_A_LEG
        step_length = (0.5 - RADIUS / REFERENCE_SIDE) / STEPS_A_LEG
        shares = 0.5 + step_length * jnp.stack([side * jnp.maximum(steps, 0), steps], axis=-1)
        path = (shares * self.extent)[:, None]
        setting = DiscSetting(jnp.array([RED], jnp.float32))
        return Trajectory(
            setting, path[:-1], jnp.ones((self.frames, 1), bool), path[1:] - path[:-1]
        )
