"""Deals whole batches of a split to all devices of all hosts.

A batch holds the same examples whatever the layout, so the scores do not depend on it.
"""

import concurrent.futures
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax

from experiments import hosts

Batch = TypeVar("Batch")
Result = TypeVar("Result")


def score_batches(
    model: Any,
    count: int,
    batch_size: int,
    read: Callable[[range], Batch],
    score: Callable[[Any, Batch, range], Result],
) -> list[Result]:
    """Gives every host each batch's result, in order. A host reads only its own batches.

    `score` runs in one thread for each device, on that device's copy of the model.
    """
    batches = [range(count)[first : first + batch_size] for first in range(0, count, batch_size)]
    mine, devices = batches[jax.process_index() :: jax.process_count()], jax.local_devices()
    copy_on = functools.cache(lambda device: _placed(model, device))

    def score_on(device: Any, batch: Batch, indices: range) -> tuple[int, Result]:
        with jax.default_device(device):
            return indices.start, score(copy_on(device), batch, indices)

    def score_mine() -> dict[int, Result]:
        if len(devices) == 1:
            return {indices.start: score(model, read(indices), indices) for indices in mine}
        results: dict[int, Result] = {}
        with concurrent.futures.ThreadPoolExecutor(len(devices)) as pool:
            for first in range(0, len(mine), len(devices)):
                turn = mine[first : first + len(devices)]
                # Datasets are not safe to share between threads, so this one reads for all.
                results.update(pool.map(score_on, devices, map(read, turn), turn))
        return results

    results = {first: r for share in hosts.on_each(score_mine) for first, r in share.items()}
    return [results[indices.start] for indices in batches]


def _placed(model: Any, device: Any) -> Any:
    if not hasattr(model, "variables"):
        return model
    return dataclasses.replace(model, variables=jax.device_put(model.variables, device))
