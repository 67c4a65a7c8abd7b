"""Clips in .npy, .npz and HDF5 files, read a frame at a time."""

import functools
import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gswm_jax.errors import InputError
from gswm_jax.media.arrays import Shape, clips_of_shape, layout_of, read_by_indexing
from gswm_jax.media.clip import Clip
from gswm_jax.media.problems import reading

_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
ARRAY_SUFFIXES = (".npy", ".npz", *_HDF5_SUFFIXES)

_SMALLEST_SIDE = 8  # tells frames from tables such as boxes [time, object, 4]
_LARGEST_FORTRAN_BYTES = 2**31
_LISTED_ARRAYS = 6


def array_file_clips(path: Path, name: str, key: str = "") -> list[Clip]:
    """The clips of the array called `key`, or else of the arrays that look most like video."""
    shapes = _shapes(path)
    clips = []
    for chosen in _choose(path, shapes, key):
        read = (
            functools.partial(_read_hdf5, path, chosen)
            if path.suffix.lower() in _HDF5_SUFFIXES
            else _NumpyReader(path, chosen)
        )
        label = f":{chosen}" if len(shapes) > 1 else ""
        clips += clips_of_shape(
            shapes[chosen], read, name=name + label, source=f"{path}{label}", files=(path,)
        )
    return clips


def may_hold_video(path: Path) -> bool:
    """False for a file of labels, actions or the like."""
    return any(
        sum(side >= _SMALLEST_SIDE for side in shape[1:][-3:]) >= 2
        and (len(shape) > 3 or layout_of(shape) is not None)
        for shape in _shapes(path).values()
    )


def local_arrays(file: Any) -> dict[str, Any]:
    """The datasets of an open `h5py.File`, but for those that would open other files."""
    import h5py

    arrays = {}

    def keep(key: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual):
            arrays[key] = item

    file.visititems(keep)  # follows no external link
    return arrays


def _shapes(path: Path) -> dict[str, Shape]:
    suffix = path.suffix.lower()
    with reading(path, f"a {suffix} file"):
        if suffix in _HDF5_SUFFIXES:
            import h5py

            with h5py.File(path) as file:
                return {key: array.shape or () for key, array in local_arrays(file).items()}
        if suffix == ".npy":
            with path.open("rb") as stream:
                return {"": _read_header(stream)[0]}
        shapes = {}
        with zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                if member.endswith(".npy"):
                    with archive.open(member) as packed:
                        shapes[member.removesuffix(".npy")] = _read_header(packed)[0]
        return shapes


def _choose(path: Path, shapes: dict[str, Shape], key: str) -> list[str]:
    if not shapes:
        raise InputError(f"{path}: the file holds no array of its own")
    if key:
        if key not in shapes:
            raise InputError(f"{path}: no array is called {key!r}; it has {_listed(shapes)}")
        return [key]
    if len(shapes) == 1:
        return list(shapes)

    # Colour outranks masks and depth, and a batch outranks its per-frame tables.
    ranks = {
        name: (layout.channels > 1, len(shape))
        for name, shape in shapes.items()
        if (layout := layout_of(shape)) and min(layout.size) >= _SMALLEST_SIDE
    }
    if not ranks:
        raise InputError(
            f"{path}: no array is clearly [time, height, width, channels]: {_listed(shapes)}"
        )
    top = max(ranks.values())
    best = {name: shapes[name] for name, rank in ranks.items() if rank == top}
    if len({re.sub(r"\d+", "", name) for name in best}) > 1:  # not just numbered episodes
        raise InputError(
            f"{path}: several arrays could be the video: {_listed(best)};"
            f" choose one, as in {path}:{next(iter(best))}"
        )
    return list(best)


def _listed(shapes: dict[str, Shape]) -> str:
    names = [f"{key} {shape}" for key, shape in shapes.items()]
    return ", ".join(names[:_LISTED_ARRAYS]) + (", ..." if len(names) > _LISTED_ARRAYS else "")


def _read_hdf5(path: Path, key: str, index: int | None, times: range) -> Iterator[np.ndarray]:
    import h5py

    # Automatic chunks span many frames; a cache that holds a row of them inflates each once.
    with reading(path, "an HDF5 file"), h5py.File(path, rdcc_nbytes=2**26) as file:
        array = file[key]
        for time in times:
            yield array[time] if index is None else array[index, time]


def _read_header(stream: Any) -> tuple[Shape, bool, np.dtype]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


class _NumpyReader:
    """Reads frames from a .npy file or .npz member; `np.load` would keep them all in memory.

    The stream stays open until the last clip, since seeking in a fresh one inflates from the start.
    """

    def __init__(self, path: Path, key: str) -> None:
        self._path, self._key = path, key
        self._idle: Any = None

    def __del__(self) -> None:
        if self._idle is not None:
            self._idle.close()

    def __call__(self, index: int | None, times: range) -> Iterator[np.ndarray]:
        with reading(self._path, "a NumPy file"):
            stream, self._idle = self._idle or self._open(), None
            try:
                yield from self._frames(stream, index, times)
                if self._key and index is not None and index + 1 < self._shape[0]:
                    stream, self._idle = self._idle, stream
            finally:
                if stream is not None:
                    stream.close()

    def _open(self) -> Any:
        stream: Any
        if self._key:
            with zipfile.ZipFile(self._path) as archive:
                stream = archive.open(f"{self._key}.npy")  # keeps the file open by itself
        else:
            stream = self._path.open("rb")
        self._shape, self._is_fortran, self._dtype = _read_header(stream)
        self._start = stream.tell()
        return stream

    def _frames(self, stream: Any, index: int | None, times: range) -> Iterator[np.ndarray]:
        if self._dtype.hasobject:
            raise InputError(f"{self._path}: it holds pickled objects, which are never loaded")
        if self._is_fortran:
            yield from read_by_indexing(self._whole(stream), index, times)
            return
        frame_shape = self._shape[1 if index is None else 2 :]
        frame_bytes = math.prod(frame_shape) * self._dtype.itemsize
        first = 0 if index is None else index * self._shape[1]
        for time in times:
            stream.seek(self._start + (first + time) * frame_bytes)
            yield self._read(stream, frame_shape)

    def _whole(self, stream: Any) -> np.ndarray:
        if math.prod(self._shape) * self._dtype.itemsize > _LARGEST_FORTRAN_BYTES:
            raise InputError(
                f"{self._path}: an array over 2 GiB in Fortran order cannot be streamed;"
                " save np.ascontiguousarray of it"
            )
        stream.seek(self._start)
        return self._read(stream, self._shape[::-1]).T

    def _read(self, stream: Any, shape: Shape) -> np.ndarray:
        array = np.empty(shape, self._dtype)
        if stream.readinto(array.reshape(-1).view(np.uint8)) < array.nbytes:
            raise InputError(f"{self._path}: truncated; it ends before its last frame")
        return array
