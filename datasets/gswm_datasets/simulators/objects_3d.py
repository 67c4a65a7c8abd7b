"""A sphere launched into a few resting solids, seen in perspective."""

import dataclasses
import math
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray, UInt8

from gswm_datasets.simulators import ray_tracing, rigid_bodies
from gswm_datasets.simulators.placement import scatter
from gswm_datasets.simulators.rigid_bodies import CUBE, SKIN, SPHERE, Bodies
from gswm_datasets.simulators.simulator import Simulator, Trajectory

FEWEST_RESTING, MOST_RESTING = 3, 5
SIZES = (0.5, 0.625, 0.75)
CUBE_SHRINK = 0.8  # so that a cube looks about as large as a sphere of its size
PALETTE = (  # pink, red, blue, green, yellow
    (0.95, 0.25, 0.55),
    (0.75, 0.02, 0.02),
    (0.03, 0.10, 0.80),
    (0.03, 0.45, 0.05),
    (0.90, 0.75, 0.03),
)
FIELD = 4.4  # side of the square in which the resting bodies' centres lie
LAUNCH_DISTANCE = 5.0  # from the middle, which is clear of any resting body
LAUNCH_SPEED = 0.2


@dataclasses.dataclass(frozen=True, kw_only=True)
class Objects3D(Simulator):
    """Object 0 is the launched sphere. A larger frame is sharper, and a wider one sees more."""

    training_frames: ClassVar[int] = 30
    train_episodes: ClassVar[int] = 2920

    def simulate(self, key: PRNGKeyArray) -> Trajectory:
        bodies, pose, twist = launch(key)

        def frame(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], tuple]:
            return rigid_bodies.step(bodies, *state), (state[0], self.boxes(bodies, state[0]))

        # One frame past the end gives the last frame a velocity.
        _, (poses, boxes) = jax.lax.scan(frame, (pose, twist), length=self.frames + 1)
        centre, size = boxes[..., :2], boxes[..., 2:]
        in_view = (jnp.abs(2 * centre - self.extent) < self.extent + size).all(axis=-1)
        return Trajectory(
            bodies, poses[:-1], bodies.exists & in_view[:-1], jnp.diff(centre, axis=0)
        )

    def draw(
        self, setting: Bodies, pose: Float[Array, "object 3"], present: Bool[Array, " object"]
    ) -> UInt8[Array, "height width 3"]:
        # `present` is not used, because a body out of view can still cast a shadow into it.
        return ray_tracing.render(setting, pose, self.frame_size)

    def segment(
        self, setting: Bodies, pose: Float[Array, "object 3"], present: Bool[Array, " object"]
    ) -> UInt8[Array, "height width"]:
        return ray_tracing.segment(setting._replace(exists=present), pose, self.frame_size)

    def boxes(self, setting: Bodies, pose: Float[Array, "object 3"]) -> Float[Array, "object 4"]:
        return ray_tracing.boxes(setting, pose, self.frame_size)


def launch(key: PRNGKeyArray) -> tuple[Bodies, Float[Array, "body 3"], Float[Array, "body 3"]]:
    """The bodies of a random scene, and their first poses and twists."""
    body_key, place_key, angle_key, aim_key = jax.random.split(key, 4)
    bodies = _random_bodies(body_key)
    reach = bodies.half_size * jnp.where(bodies.shape == CUBE, math.sqrt(2), 1) + SKIN
    resting = scatter(place_key, jnp.full(2, FIELD, jnp.float32), reach[1:]) - FIELD / 2
    angles = jax.random.uniform(angle_key, reach.shape, jnp.float32, maxval=2 * math.pi)
    start = LAUNCH_DISTANCE * jnp.stack([jnp.cos(angles[0]), jnp.sin(angles[0])])
    pose = jnp.column_stack([jnp.vstack([start, resting]), angles])

    # Aimed at a point inside a resting body, so that it always hits something.
    miss = jax.random.uniform(aim_key, (2,), jnp.float32, -0.7, 0.7) * bodies.half_size[1]
    heading = resting[0] + miss - start
    velocity = LAUNCH_SPEED * heading / jnp.linalg.norm(heading)
    return bodies, pose, jnp.zeros_like(pose).at[0, :2].set(velocity)


def _random_bodies(key: PRNGKeyArray) -> Bodies:
    count_key, shape_key, size_key, metal_key, colour_key = jax.random.split(key, 5)
    slots = (1 + MOST_RESTING,)
    resting = jax.random.randint(count_key, (), FEWEST_RESTING, MOST_RESTING + 1, jnp.int32)
    shape = jax.random.randint(shape_key, slots, SPHERE, CUBE + 1, jnp.int32).at[0].set(SPHERE)
    size = jax.random.choice(size_key, jnp.array(SIZES, jnp.float32), slots)
    return Bodies(
        exists=jnp.arange(slots[0]) <= resting,
        shape=shape,
        half_size=size * jnp.where(shape == CUBE, CUBE_SHRINK, 1),
        metal=jax.random.bernoulli(metal_key, jnp.float32(0.5), slots),
        colour=jax.random.choice(colour_key, jnp.array(PALETTE, jnp.float32), slots),
    )
