"""What the hosts of a run tell each other. With one host, nothing is sent.

Every host must call these functions at the same point, from its main thread.
"""

import functools
import pickle
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from gswm_jax.errors import InputError

Value = TypeVar("Value")

_SHARED_ERRORS = (InputError, OSError, MemoryError)
_SMALLEST_MESSAGE = 4096  # bytes


def is_leader() -> bool:
    """Whether this is the one host that prints, and that reads and writes the workdir."""
    return jax.process_index() == 0


def anyone(wish: bool) -> bool:
    return wish if jax.process_count() == 1 else bool(_largest(wish))


def on_leader(function: Callable[[], Value]) -> Value:
    """Runs on the leader alone. Its result, or its refusal, reaches every host."""
    if jax.process_count() == 1:
        return function()
    words = _words(_attempt(function) if is_leader() else None)
    return _unpack(multihost_utils.broadcast_one_to_all(words))


def on_each(function: Callable[[], Value]) -> list[Value]:
    """Runs on every host. All get all the results, or the first refusal."""
    if jax.process_count() == 1:
        return [function()]
    return [_unpack(row) for row in multihost_utils.process_allgather(_words(_attempt(function)))]


def _attempt(function: Callable[[], Any]) -> tuple[Any, BaseException | None]:
    try:
        return function(), None
    except _SHARED_ERRORS as error:
        return None, error


def _words(outcome: Any) -> np.ndarray:
    """As long on all hosts, and a power of two so that few sizes are compiled."""
    data = pickle.dumps(outcome)
    size = 1 << _largest((max(len(data), _SMALLEST_MESSAGE) - 1).bit_length())
    return np.frombuffer(data.ljust(size, b"\0"), np.uint32)


def _unpack(words: np.ndarray) -> Any:
    result, error = pickle.loads(words.tobytes())
    if error is not None:
        raise error
    return result


def _largest(number: int) -> int:
    sharding, reduce = _maximum_over_devices()
    mine = np.full(jax.local_device_count(), number, np.int32)
    return int(reduce(jax.make_array_from_process_local_data(sharding, mine)))


@functools.cache
def _maximum_over_devices() -> tuple[NamedSharding, Callable[[jax.Array], jax.Array]]:
    mesh = Mesh(np.array(jax.devices()), "all")
    reduce = jax.jit(jnp.max, out_shardings=NamedSharding(mesh, PartitionSpec()))
    return NamedSharding(mesh, PartitionSpec("all")), reduce
