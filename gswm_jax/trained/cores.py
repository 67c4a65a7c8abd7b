"""Shares a batch among a CPU's cores, which XLA leaves partly idle on one frame's small steps."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp

from gswm_jax.models.gswm.objects import Tree

_SMALLEST_PART = 4


def count_parts(batch_shape: tuple[int, ...]) -> int:
    """Equal parts of the leading axis, so that one compiled program serves them all."""
    if jax.default_backend() != "cpu" or not batch_shape:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    most = max(min(cores or 1, batch_shape[0] // _SMALLEST_PART), 1)
    return next(parts for parts in range(most, 0, -1) if batch_shape[0] % parts == 0)


def in_parts(function: Callable[..., Tree], parts: int, *batches: Any) -> Tree:
    """`function(*batches)`, with a thread for each part. All arrays lead with the batch."""
    if parts == 1:
        return function(*batches)

    def finish(part: tuple[Any, ...]) -> Tree:
        return jax.block_until_ready(function(*part))

    with ThreadPoolExecutor(parts) as pool:
        return _join(list(pool.map(finish, _split(batches, parts))))


@functools.partial(jax.jit, static_argnums=1)
def _split(tree: Tree, parts: int) -> list[Tree]:
    return [jax.tree.map(lambda x, i=i: jnp.split(x, parts)[i], tree) for i in range(parts)]


@jax.jit
def _join(trees: list[Tree]) -> Tree:
    return jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *trees)
