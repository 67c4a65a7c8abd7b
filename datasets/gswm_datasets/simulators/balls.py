"""Balls of equal mass that bounce off the frame's walls and, in some variants, off each other."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from gswm_datasets.simulators.discs import BLUE, CYAN, MAGENTA, RED, YELLOW, DiscSetting, DiscWorld
from gswm_datasets.simulators.placement import scatter
from gswm_datasets.simulators.simulator import Trajectory

SPEED = 3.0
SUBSTEPS = 10
PALETTE = (BLUE, RED, YELLOW, MAGENTA, CYAN)
LAYER_COLOURS = (BLUE, RED)
LAST_ARRIVAL = 49

Vectors = Float[Array, "ball 2"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Balls(DiscWorld):
    """The arena fills the frame: a larger frame magnifies it, and a wider one widens it."""

    per_layer: int = 3
    layers: int = 1
    radius: float = 8.0
    collide: bool = True
    late_arrivals: bool = False

    @property
    def count(self) -> int:
        return self.layers * self.per_layer

    @property
    def pixel_radius(self) -> float:
        return self.radius * self.scale

    @property
    def arena(self) -> Float[Array, "2"]:
        # Divided in double precision, so that all square frames show the very same episodes.
        return jnp.array([side / self.scale for side in self.frame_size[::-1]], jnp.float32)

    def simulate(self, key: PRNGKeyArray) -> Trajectory:
        place_key, heading_key, colour_key, due_key = jax.random.split(key, 4)
        heading = jax.random.uniform(heading_key, (self.count,), jnp.float32, maxval=2 * math.pi)
        launch = SPEED * jnp.stack([jnp.cos(heading), jnp.sin(heading)], axis=-1)
        due = self._due_frames(due_key)

        def frame(state: tuple, time: Array) -> tuple[tuple, tuple]:
            position, velocity, present = state
            if self.late_arrivals:
                present |= (time >= due) & ~(self._touching(position) & present).any(axis=1)
            return (*self.step(position, velocity, present), present), (position, velocity, present)

        start = (self._place(place_key), launch, due == 0)
        _, (position, velocity, present) = jax.lax.scan(frame, start, jnp.arange(self.frames))
        setting = DiscSetting(self._colours(colour_key))
        return Trajectory(setting, position * self.scale, present, velocity * self.scale)

    def step(
        self, position: Vectors, velocity: Vectors, present: Bool[Array, " ball"]
    ) -> tuple[Vectors, Vectors]:
        """Advances one frame, in the arena's units. An absent ball waits and touches nothing."""
        duration = present[:, None].astype(position.dtype) / SUBSTEPS

        def substep(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            position, velocity = state
            tried = position + duration * velocity
            velocity = jnp.where(tried < self.radius, jnp.abs(velocity), velocity)
            velocity = jnp.where(tried > self.arena - self.radius, -jnp.abs(velocity), velocity)
            if self.collide:
                velocity = self._collide(position + duration * velocity, velocity, present)
            return position + duration * velocity, velocity

        return jax.lax.fori_loop(0, SUBSTEPS, substep, (position, velocity))

    def _collide(self, tried: Vectors, velocity: Vectors, present: Bool[Array, " ball"]) -> Vectors:
        """Resolves the pairs one after another: a ball that touches two feels them in order."""

        def exchange(velocity: Array, pair: Array) -> tuple[Array, None]:
            i, j = pair
            dx, dy = tried[i] - tried[j]
            dvx, dvy = velocity[i] - velocity[j]
            squared = dx * dx + dy * dy
            hit = (squared < (2 * self.radius) ** 2) & (squared > 0) & present[i] & present[j]
            push = jnp.where(hit, (dvx * dx + dvy * dy) / squared, 0) * (tried[i] - tried[j])
            velocity = jax.lax.dynamic_update_index_in_dim(velocity, velocity[i] - push, i, 0)
            return jax.lax.dynamic_update_index_in_dim(velocity, velocity[j] + push, j, 0), None

        pairs = jnp.asarray(np.argwhere(np.tril(self._can_collide())))
        return jax.lax.scan(exchange, velocity, pairs)[0]

    def _can_collide(self) -> Bool[np.ndarray, "ball ball"]:
        layer = np.arange(self.count) // self.per_layer
        return (layer[:, None] == layer) & ~np.eye(self.count, dtype=bool) & self.collide

    def _touching(self, position: Vectors) -> Bool[Array, "ball ball"]:
        distance = jnp.linalg.norm(position[:, None] - position, axis=-1)
        return (distance < 2 * self.radius) & self._can_collide()

    def _place(self, key: PRNGKeyArray) -> Vectors:
        radii = jnp.full(self.count, self.radius if self.collide else 0.0, jnp.float32)
        return self.radius + scatter(key, self.arena - 2 * self.radius, radii)

    def _colours(self, key: PRNGKeyArray) -> Float[Array, "ball 3"]:
        if self.layers > 1:
            return jnp.repeat(jnp.array(LAYER_COLOURS, jnp.float32), self.per_layer, axis=0)
        # Balls that pass through each other can be told apart only by colour.
        palette = jnp.array(PALETTE, jnp.float32)
        return jax.random.choice(key, palette, (self.count,), replace=self.collide)

    def _due_frames(self, key: PRNGKeyArray) -> Int[Array, " ball"]:
        """The frame from which each ball appears, as soon as its place is free."""
        if not self.late_arrivals:
            return jnp.zeros(self.count, jnp.int32)
        who_key, when_key = jax.random.split(key)
        late = jax.random.permutation(who_key, self.count) < self.count // 3
        return late * jax.random.randint(when_key, (self.count,), 1, LAST_ARRIVAL + 1, jnp.int32)
