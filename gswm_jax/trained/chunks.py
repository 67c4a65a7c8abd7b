"""Runs a batch in chunks of one size, so that memory is bounded and no length compiles."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from gswm_jax.errors import InputError

MAX_RESULT_BYTES = 16 * 2**30
_MOST_EXAMPLES = 32
_MOST_LAYER_PIXELS = 2**22


def require_room(size: int, what: str, advice: str) -> None:
    if size > MAX_RESULT_BYTES:
        raise InputError(
            f"{what} would take {size / 2**30:,.0f} GiB, and the limit is"
            f" {MAX_RESULT_BYTES // 2**30}; {advice}."
        )


def in_chunks(
    function: Callable[[Any], Any],
    inputs: Any,
    leading: tuple[int, ...],
    layer_pixels: int,
    what: str,
    advice: str,
) -> Any:
    """Maps pytrees of host arrays with these leading axes, by a function that takes one axis.

    `layer_pixels` is how many an example draws. `what` and `advice` are for too large a result.
    """
    count = math.prod(leading)
    chunk = int(np.clip(_MOST_LAYER_PIXELS // layer_pixels, 1, _MOST_EXAMPLES))
    # A lone example has no axis to take rows from.
    inputs = jax.tree.map(lambda array: np.asarray(array)[None], inputs)

    def run_from(first: int) -> Any:
        rows = np.arange(first, first + chunk).clip(max=count - 1)
        index = np.unravel_index(rows, (1, *leading))
        return jax.device_get(function(jax.tree.map(lambda array: array[index], inputs)))

    def store(first: int, parts: Any) -> None:
        for whole, part in zip(*map(jax.tree.leaves, (results, parts)), strict=True):
            whole[first : first + chunk] = part[: count - first]

    opening = run_from(0)
    require_room(count * sum(part[0].nbytes for part in jax.tree.leaves(opening)), what, advice)
    results = jax.tree.map(lambda part: np.empty((count, *part.shape[1:]), part.dtype), opening)
    store(0, opening)
    # While one chunk is copied, or keeps only one core busy, another runs.
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda first: store(first, run_from(first)), range(chunk, count, chunk)))
    return jax.tree.map(lambda whole: whole.reshape((*leading, *whole.shape[1:])), results)
