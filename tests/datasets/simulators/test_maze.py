import jax
import numpy as np
import pytest
from scipy import ndimage

from gswm_datasets.simulators.discs import DiscSetting
from gswm_datasets.simulators.maze import PALETTE, Maze

CELL = 64 / 7


def exits(corridors):
    return ndimage.convolve(
        corridors.astype(int), [[0, 1, 0], [1, 0, 1], [0, 1, 0]], mode="constant"
    )


def plain_maze(random):
    """Kruskal's algorithm with sets, and then the removal of dead ends."""
    grid = np.ones((7, 7), bool)
    grid[1::2, 1::2] = False
    rooms = [(row, column) for row in (1, 3, 5) for column in (1, 3, 5)]
    joined = {room: {room} for room in rooms}
    pairs = [(a, b) for a in rooms for b in rooms if (b[0] - a[0], b[1] - a[1]) in ((0, 2), (2, 0))]
    for index in random.permutation(len(pairs)):
        a, b = pairs[index]
        if b not in joined[a]:
            grid[(a[0] + b[0]) // 2, (a[1] + b[1]) // 2] = False
            union = joined[a] | joined[b]
            joined.update(dict.fromkeys(union, union))
    for row in range(1, 6):
        for column in range(1, 6):
            around = [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
            shut = [cell for cell in around if not grid[cell]]
            if grid[row, column] and len(shut) >= 3:
                grid[shut[random.integers(len(shut))]] = True
    return grid


@pytest.fixture(scope="module")
def mazes(simulate):
    return simulate(Maze(), 1000)


@pytest.fixture(scope="module")
def cells(mazes):
    """[episode, visit, agent, (row, column)]"""
    exact = mazes.pose[:, ::2, :, ::-1] / CELL - 0.5
    np.testing.assert_allclose(exact, exact.round(), atol=1e-4)
    return exact.round().astype(int)


def test_corridors_are_connected_and_have_no_dead_ends(mazes):
    for corridors in mazes.setting.corridors:
        assert ndimage.label(corridors)[1] == 1
        assert exits(corridors)[corridors].min() >= 2


def test_cells_are_corridors_as_often_as_in_a_plain_generator(mazes):
    random = np.random.default_rng(0)
    expected = np.mean([plain_maze(random) for _ in range(1000)], axis=0)
    np.testing.assert_allclose(mazes.setting.corridors.mean(axis=0), expected, atol=0.07)


def test_three_or_four_agents_of_distinct_colours(mazes):
    assert set(mazes.present.sum(axis=-1).ravel()) == {3, 4}
    assert all(len(np.unique(colours, axis=0)) == 4 for colours in mazes.setting.colours)


def test_agents_walk_the_corridors_and_never_turn_back(mazes, cells):
    episode = np.arange(len(cells))[:, None, None]
    assert mazes.setting.corridors[episode, cells[..., 0], cells[..., 1]].all()
    assert (np.abs(np.diff(cells, axis=1)).sum(axis=-1) == 1).all()
    assert (cells[:, 2:] != cells[:, :-2]).any(axis=-1).all()
    np.testing.assert_allclose(np.diff(mazes.pose, axis=1), mazes.velocity[:, :-1], atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(mazes.velocity, axis=-1), CELL / 2, rtol=1e-5)


def test_both_ways_out_of_a_junction_are_equally_likely(mazes, cells):
    heading_right_on_top_row = (cells[:, :-2] == (0, 1)).all(-1) & (cells[:, 1:-1] == (0, 2)).all(
        -1
    )
    at_junction = heading_right_on_top_row & mazes.setting.corridors[:, 1, 2, None, None]
    turned_down = cells[:, 2:, :, 0][at_junction] == 1
    assert turned_down.mean() == pytest.approx(0.5, abs=0.04)


def test_the_grid_stretches_over_a_wide_frame(mazes):
    setting = jax.tree.map(lambda leaf: leaf[0], mazes.setting)
    frame = jax.jit(Maze(frame_size=(14, 35)).draw)(setting, mazes.pose[0, 0], np.zeros(4, bool))
    np.testing.assert_array_equal(frame[..., 0], 255 * np.kron(~setting.corridors, np.ones((2, 5))))


def test_against_the_authors_files(authors_arrays):
    arrays, draw = authors_arrays("maze"), jax.jit(jax.vmap(Maze().draw, in_axes=(None, 0, None)))
    # Enough to hold the rare layouts too.
    keys = jax.random.split(jax.random.key(0), 50_000)
    layouts = jax.jit(jax.vmap(lambda key: Maze().simulate(key).setting.corridors))(keys)
    ours = {corridors.tobytes() for corridors in np.asarray(layouts)}
    for frames, grid, cells, present in zip(
        *(arrays[key] for key in ("imgs", "grids", "trajs", "pres")), strict=True
    ):
        corridors, present = grid > 0, present[0] > 0
        assert corridors.tobytes() in ours
        doubled = np.repeat(cells[..., ::-1], 2, axis=0)
        position = (((doubled[:-1] + doubled[1:]) / 2 + 0.5) * CELL).astype(np.float32)
        # The files do not record colours, so take the one most often seen at each agent's centre.
        x, y = np.moveaxis(position.astype(int), -1, 0)
        seen = frames[np.arange(99)[:, None], y, x]
        votes = (seen[:, :, None] == np.array(PALETTE)).all(axis=-1).sum(axis=0)
        colours = np.array(PALETTE, np.float32)[votes.argmax(axis=-1)]
        drawn = np.asarray(draw(DiscSetting(colours, corridors), position, present))
        error = np.abs(drawn / 255 - frames / 255)
        assert error.mean() < 0.0025
        # Where agents coincide, the errors of their soft edges add up.
        apart = [len(np.unique(places[present], axis=0)) == present.sum() for places in position]
        assert error[apart].max() < 0.3
