"""Turns whatever a decoder raises into one line that names the file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from gswm_jax.errors import InputError


@contextlib.contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Guards calls that decode `path` as a `kind`, such as "a video"."""
    try:
        if path.stat().st_size == 0:
            raise InputError(f"{path}: the file is empty")
        yield
    except (InputError, MemoryError):
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except Exception as error:  # on damaged bytes, decoders raise nearly every built-in type
        detail = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InputError(f"{path}: truncated, damaged or not {kind} ({detail})") from error
