"""Which window of which episode each training example is, for every source of data."""

import itertools
import operator
from collections.abc import Iterator
from typing import TypeVar

import jax
import numpy as np
from jaxtyping import Int

from gswm_jax.errors import InputError

Tree = TypeVar("Tree")


def require_length(lengths: Int[np.ndarray, " episode"], length: int, name: str) -> None:
    """Refuses clips that no episode of the data called `name` is long enough for."""
    longest = int(lengths.max(initial=0))
    if length < 1:
        raise InputError(f"{name}: a clip needs at least 1 frame, not {length}")
    if length > longest:
        raise InputError(
            f"{name}: training needs clips of {length} frames, but the longest has {longest}"
        )


def windows(
    lengths: Int[np.ndarray, " episode"],
    *,
    seed: int,
    first_step: int,
    batch_size: int,
    length: int,
    shard: tuple[int, int],
) -> Iterator[tuple[Int[np.ndarray, " example"], Int[np.ndarray, " example"]]]:
    """Yields, for each step, the episode and the first frame of each example in this shard.

    Every window of `length` frames is equally likely, so a long episode is drawn more often than
    a short one, and one that is too short never. `batch_size` counts the examples of all shards.
    """
    index, count = shard
    if not 0 <= index < count:
        raise InputError(f"there is no shard {index} among {count}")
    if batch_size < 1 or batch_size % count:
        raise InputError(f"a batch of {batch_size} cannot be split evenly into {count} shards")
    if seed < 0 or first_step < 0:
        raise InputError(f"the seed and the step cannot be negative: {seed}, {first_step}")
    require_length(lengths, length, "data")
    choices = np.maximum(lengths.astype(np.int64) - length + 1, 0)
    ends = np.cumsum(choices)
    mine = slice(index * batch_size // count, (index + 1) * batch_size // count)

    def choose(step: int) -> tuple[np.ndarray, np.ndarray]:
        # NumPy promises that a bit generator's stream never changes, but not `Generator`'s.
        bits = np.random.PCG64([seed, step]).random_raw(batch_size)[mine]
        window = (bits % np.uint64(ends[-1])).astype(np.int64)
        episode = np.searchsorted(ends, window, side="right")
        return episode, window - (ends[episode] - choices[episode])

    return map(choose, itertools.count(first_step))


def cut_windows(
    tree: Tree,
    episodes: Int[np.ndarray, " example"],
    starts: Int[np.ndarray, " example"],
    length: int,
) -> Tree:
    """Those windows of arrays that lead with [episode, time]."""
    window = episodes[:, None], starts[:, None] + np.arange(length)
    return jax.tree.map(operator.itemgetter(window), tree)
