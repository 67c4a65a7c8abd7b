"""Agents that wander the corridors of a random maze, and choose afresh at every junction."""

import dataclasses
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from gswm_datasets.simulators import discs
from gswm_datasets.simulators.discs import DiscSetting, DiscWorld
from gswm_datasets.simulators.simulator import Trajectory

SIDE = 7
FEWEST_AGENTS, MOST_AGENTS = 3, 4
PALETTE = (discs.RED, discs.LIME, discs.BLUE, discs.YELLOW, discs.CYAN, discs.MAGENTA)
DIRECTIONS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)], np.int32)  # row, column

Grid = Bool[Array, "row column"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Maze(DiscWorld):
    """The grid stretches with the frame, and the agents stay round."""

    frames: ClassVar[int] = 99
    training_frames: ClassVar[int] = frames
    evaluation_episodes: ClassVar[int] = 100

    @property
    def pixel_radius(self) -> float:
        return min(self.frame_size) / SIDE / 2

    def simulate(self, key: PRNGKeyArray) -> Trajectory:
        tree_key, loop_key, count_key, colour_key, walk_key = jax.random.split(key, 5)
        corridors = _remove_dead_ends(loop_key, _kruskal_walls(tree_key))
        count = jax.random.randint(count_key, (), FEWEST_AGENTS, MOST_AGENTS + 1, jnp.int32)
        present = jnp.broadcast_to(jnp.arange(MOST_AGENTS) < count, (self.frames, MOST_AGENTS))
        palette = jnp.array(PALETTE, jnp.float32)
        colours = jax.random.choice(colour_key, palette, (MOST_AGENTS,), replace=False)

        cells, moves = jax.vmap(
            lambda key: _walk(key, corridors, self.frames // 2 + 1), out_axes=1
        )(jax.random.split(walk_key, MOST_AGENTS))
        # A move takes two frames.
        visit, half = np.divmod(np.arange(self.frames), 2)
        velocity = moves[visit].astype(jnp.float32) / 2
        position = cells[visit] + 0.5 + velocity * jnp.array(half, jnp.float32)[:, None, None]
        cell_size = self.extent / SIDE
        return Trajectory(
            DiscSetting(colours, corridors),
            position[..., ::-1] * cell_size,
            present,
            velocity[..., ::-1] * cell_size,
        )

    def ground(self, setting: DiscSetting) -> Float[Array, "height width"]:
        rows, columns = ((2 * np.arange(side) + 1) * SIDE // (2 * side) for side in self.frame_size)
        gray = jnp.where(self.constants(setting)["corridors"], jnp.float32(0), jnp.float32(255))
        return gray[:, columns][rows]

    def constants(self, setting: DiscSetting) -> dict[str, Array]:
        assert setting.corridors is not None
        return {"corridors": setting.corridors}


def _kruskal_walls(key: PRNGKeyArray) -> Grid:
    """The walls of a perfect maze whose rooms are at odd coordinates. Agents walk on the walls."""
    row, column = np.indices((SIDE, SIDE))
    rooms = (row % 2 == 1) & (column % 2 == 1)
    inside = (np.minimum(row, column) > 0) & (np.maximum(row, column) < SIDE - 1)
    doors = np.argwhere(inside & ((row + column) % 2 == 1)).astype(np.int32)

    def try_door(state: tuple[Array, Array], door: Array) -> tuple[tuple[Array, Array], None]:
        walls, region = state
        across = 1 - door % 2
        one, other = region[*(door - across)], region[*(door + across)]
        return (walls.at[*door].set(one == other), jnp.where(region == other, one, region)), None

    start = (jnp.array(~rooms), jnp.array(row * SIDE + column, jnp.int32))
    return jax.lax.scan(try_door, start, jax.random.permutation(key, doors))[0][0]


def _remove_dead_ends(key: PRNGKeyArray, corridors: Grid) -> Grid:
    inner = np.argwhere(np.ones((SIDE - 2, SIDE - 2))).astype(np.int32) + 1  # the border is a loop

    def visit(corridors: Array, cell_and_key: tuple[Array, Array]) -> tuple[Array, None]:
        cell, key = cell_and_key
        exits = _exits(corridors, cell)
        opened = corridors.at[*(cell + _pick_direction(key, ~exits))].set(True)
        return jnp.where(corridors[*cell] & (exits.sum() <= 1), opened, corridors), None

    keys = jax.random.split(key, len(inner))
    return jax.lax.scan(visit, corridors, (jnp.asarray(inner), keys))[0]


def _walk(
    key: PRNGKeyArray, corridors: Grid, visits: int
) -> tuple[Int[Array, "visit 2"], Int[Array, "visit 2"]]:
    """The cells that one agent visits, and its move out of each."""
    start_key, turn_key = jax.random.split(key)
    start = jnp.stack(jnp.divmod(_pick(start_key, corridors.ravel()), SIDE))

    def visit(state: tuple[Array, Array], key: Array) -> tuple[tuple, tuple]:
        cell, last_move = state
        onward = (last_move != -DIRECTIONS).any(axis=-1)
        move = _pick_direction(key, _exits(corridors, cell) & onward)
        return (cell + move, move), (cell, move)

    return jax.lax.scan(visit, (start, jnp.zeros_like(start)), jax.random.split(turn_key, visits))[
        1
    ]


def _exits(corridors: Grid, cell: Int[Array, "2"]) -> Bool[Array, "4"]:
    return jnp.pad(corridors, 1)[*(cell + 1 + DIRECTIONS).T]


def _pick_direction(key: PRNGKeyArray, allowed: Bool[Array, "4"]) -> Int[Array, "2"]:
    return jnp.asarray(DIRECTIONS)[_pick(key, allowed)]


def _pick(key: PRNGKeyArray, allowed: Bool[Array, " option"]) -> Int[Array, ""]:
    scores = jax.random.uniform(key, allowed.shape, jnp.float32)
    return jnp.argmax(jnp.where(allowed, scores, -1)).astype(jnp.int32)
