"""Writes a file whole or not at all, and never over another unless told to."""

import contextlib
import os
import uuid
from collections.abc import Iterator

from etils import epath

from gswm_jax.errors import InputError

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> epath.Path:
    return epath.Path(path).expanduser()


def require_free(path: PathLike, overwrite: bool, switch: str = "overwrite=True") -> None:
    """`switch` is how the user would ask for the file to be replaced."""
    target = as_path(path)
    try:
        if target.is_dir():
            raise InputError(f"{target} is a folder; give the name of a file.")
        if target.exists() and not overwrite:
            raise InputError(f"{target} already exists; pass {switch} to replace it.")
    except OSError as error:
        raise _unwritable(target, error) from error


@contextlib.contextmanager
def drafting(path: PathLike, overwrite: bool) -> Iterator[epath.Path]:
    """Yields a hidden file's name, and gives that file the name `path` if all goes well."""
    target = as_path(path)
    require_free(target, overwrite)
    draft = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        require_free(target, overwrite)  # Writing may have taken a while.
        draft.replace(target)
    except OSError as error:
        raise _unwritable(target, error) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink(missing_ok=True)


def _unwritable(target: epath.Path, error: OSError) -> InputError:
    return InputError(f"{target} cannot be written ({error.strerror or error}).")
