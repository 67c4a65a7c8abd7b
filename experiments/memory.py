"""The host's allocator, and a line that names the settings to change when memory runs out."""

import contextlib
import ctypes
import platform
from collections.abc import Iterator

import jax

TRAINING = (
    "in training. Raise train.accumulate, set model.remat=True or use more devices, and the run "
    "goes on from its last checkpoint. For a new run, model.dtype=bfloat16 and a lower "
    "train.batch_size help too."
)
EVALUATION = "in evaluation. Lower evaluation.batch_size."

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_SIGNS = ("RESOURCE_EXHAUSTED", "Out of memory")


def keep_freed_memory() -> None:
    """Stops glibc from returning XLA's scratch memory to the kernel after each call.

    Faulting it in again can take as long as the step itself.
    """
    if _GLIBC:
        for option, value in ((_M_TRIM_THRESHOLD, -1), (_M_MMAP_MAX, 0), (_M_ARENA_MAX, 1)):
            _GLIBC.mallopt(option, value)


def release_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


class OutOfMemoryError(MemoryError):
    pass


@contextlib.contextmanager
def advising(advice: str) -> Iterator[None]:
    try:
        yield
    except OutOfMemoryError:
        raise
    # JAX reports it as a ValueError from a function that has run before.
    except (MemoryError, jax.errors.JaxRuntimeError, ValueError) as error:
        if not isinstance(error, MemoryError) and not any(sign in str(error) for sign in _SIGNS):
            raise
        cause = str(error).partition("\n")[0][:200]
        raise OutOfMemoryError(f"Out of memory {advice} ({cause})") from error
