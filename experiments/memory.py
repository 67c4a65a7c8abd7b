"""Turns running out of memory into a line that names the settings to change."""

import contextlib
from collections.abc import Iterator

import jax

TRAINING = (
    "in training. Raise train.accumulate, set model.remat=True or use more devices, and the run "
    "goes on from its last checkpoint. For a new run, model.dtype=bfloat16 and a lower "
    "train.batch_size help too."
)
EVALUATION = "in evaluation. Lower evaluation.batch_size."

_SIGNS = ("RESOURCE_EXHAUSTED", "Out of memory")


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
