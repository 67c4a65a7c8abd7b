"""Finds the clips under a path."""

import collections
import dataclasses
import logging
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from decimal import Decimal
from pathlib import Path

from gswm_jax.errors import InputError
from gswm_jax.media.clip import Clip
from gswm_jax.media.images import IMAGE_SUFFIXES, has_pages, image_file, image_sequence
from gswm_jax.media.stored_arrays import ARRAY_SUFFIXES, array_file_clips, may_hold_video
from gswm_jax.media.videos import VIDEO_SUFFIXES, video_file

_log = logging.getLogger(__name__)

_MOST_FILES = 5_000_000
_FEWEST_FRAMES = 8  # fewer numbered images, beside a video or more frames, are screenshots
_NUMBER = re.compile(r"\d+(?:\.\d+)?")  # frames may be named by their time in seconds
_SUFFIXES = VIDEO_SUFFIXES + IMAGE_SUFFIXES + ARRAY_SUFFIXES
_KNOWN = ", ".join(suffix[1:] for suffix in _SUFFIXES)


def find_clips(path: str | os.PathLike[str]) -> list[Clip]:
    """The clips in a file or anywhere under a folder, in natural order; never none.

    `FILE:NAME` picks one array of an .npz or HDF5 file.
    """
    location, key = _locate(path)
    is_folder = location.is_dir()
    clips = _folder_clips(location) if is_folder else _file_clips(location, location.name, key)
    return sorted(clips, key=lambda clip: natural_order(clip.name))


def find_images(path: str | os.PathLike[str]) -> list[Clip]:
    """Clips whose every frame is a still image: one for each image file, whatever its size.

    A file, or a folder without images, is read as `find_clips` reads it.
    """
    root, _ = _locate(path)
    files = find_files(path) if root.is_dir() else []
    images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    if not images:
        return find_clips(path)
    if others := [file for file in files if file.suffix.lower() not in IMAGE_SUFFIXES]:
        _log.warning("Left out %d file(s) beside the images, such as %s", len(others), others[0])
    return [image_file(file, file.relative_to(root).as_posix()) for file in images]


def find_files(path: str | os.PathLike[str]) -> list[Path]:
    """Every file that `find_clips` depends on, found without opening any."""
    location, _ = _locate(path)
    if not location.is_dir():
        return [location]
    return [file for files in _walk(location) for file in files if file.suffix.lower() in _SUFFIXES]


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts frame_2.PNG before frame_10.png."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def visible_entries(folder: Path) -> list[Path]:
    """A folder's contents in natural order, without what systems and archivers leave there."""
    try:
        entries = [
            entry
            for entry in folder.iterdir()
            if not entry.name.startswith(".") and entry.name not in ("__MACOSX", "@eaDir")
        ]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return sorted(entries, key=lambda entry: (natural_order(entry.stem), entry.suffix))


def _locate(path: str | os.PathLike[str]) -> tuple[Path, str]:
    """The file or folder, and the name of an array in it if one is given."""
    if not os.fspath(path):
        raise InputError("the path to the videos is empty")
    location, key = Path(path).expanduser(), ""
    named = re.fullmatch(f"(.*(?:{'|'.join(ARRAY_SUFFIXES)})):/?(.+)", str(location), re.IGNORECASE)
    try:
        if named and not location.exists():
            location, key = Path(named[1]), named[2]
        if location.is_dir() or location.is_file():
            return location, key
    except OSError as error:
        raise InputError(f"{location}: {error.strerror}") from error
    raise InputError(f"{location}: no such file or folder")


def _file_clips(path: Path, name: str, key: str = "") -> list[Clip]:
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        return [video_file(path, name)]
    if suffix in IMAGE_SUFFIXES:
        return [image_file(path, name)]
    if suffix in ARRAY_SUFFIXES:
        return array_file_clips(path, name, key)
    raise InputError(f"{path}: not a known kind of file; these are: {_KNOWN}")


def _folder_clips(root: Path) -> list[Clip]:
    clips: list[Clip] = []
    unnumbered: list[list[Path]] = []
    left_out: list[Path] = []
    for files in _walk(root):
        videos, arrays, images = (
            [file for file in files if file.suffix.lower() in suffixes]
            for suffixes in (VIDEO_SUFFIXES, ARRAY_SUFFIXES, IMAGE_SUFFIXES)
        )
        video_stems = {file.stem for file in videos}
        sequences = _numbered_sequences([file for file in images if file.stem not in video_stems])
        whole_files = max(videos, [file for file in arrays if may_hold_video(file)], key=len)
        frames = [file for sequence in sequences for file in sequence]
        # The commonest kind is the data; the others are its previews, thumbnails and labels.
        if whole_files and len(frames) < max(len(whole_files), _FEWEST_FRAMES):
            used = whole_files
            for file in whole_files:
                clips += _file_clips(file, file.relative_to(root).as_posix())
        else:
            used = frames
            for sequence in sequences:
                clips += _image_clips(root, sequence, is_alone=len(sequences) == 1)
            if images and not frames:
                unnumbered.append(images)
        left_out += sorted(set(videos + arrays + images) - set(used))
    if not clips and not unnumbered:
        raise InputError(f"{root}: the folder holds no videos, frames or video arrays ({_KNOWN})")
    if not clips:
        return [clip for files in unnumbered for clip in _image_clips(root, files, is_alone=True)]
    if left_out:
        _log.warning("Left out %d file(s) as unrelated, such as %s", len(left_out), left_out[0])
    return clips


def _walk(root: Path) -> Iterator[list[Path]]:
    """Yields each folder's files. Links are followed, but to each folder only once."""
    pending, seen, count = [root], set(), 0
    while pending:
        folder = pending.pop()
        if folder.resolve() in seen:
            continue
        seen.add(folder.resolve())
        entries = visible_entries(folder)
        count += len(entries)
        if count > _MOST_FILES:
            raise InputError(f"{root}: the folder holds over {_MOST_FILES:,} files")
        pending += [entry for entry in reversed(entries) if entry.is_dir()]
        # A broken link stays in, so that reading it names it.
        yield [entry for entry in entries if entry.is_file() or not entry.exists()]


def _numbered_sequences(images: list[Path]) -> list[list[Path]]:
    """Groups and sorts images whose names differ only in their numbers."""
    alike = _grouped(images, lambda file: _NUMBER.sub("#", file.stem.casefold()))
    sequences = [
        sorted(files, key=_numbers) for files in alike if len(files) > 1 and _numbers(files[0])
    ]
    if 2 * sum(map(len, sequences)) < len(images):
        return []  # names that hold hashes match only by chance
    sequences = [files for files in sequences if len(files) >= _FEWEST_FRAMES] or sequences
    if len(sequences) > 1:  # one may well be the other's masks
        _log.warning("%s and %s start separate clips", sequences[0][0], sequences[1][0].name)
    return [episode for files in sequences for episode in _split_at_restarts(files)]


def _split_at_restarts(files: list[Path]) -> list[list[Path]]:
    """Parts ep1_0, ep1_1, ep2_0, ep2_1 into episodes, but keeps timestamps together."""
    for same in _grouped(files, _numbers):
        if len(same) > 1:
            raise InputError(f"{same[0]}: {same[1].name} has the same frame number")
    episodes = _grouped(files, lambda file: _numbers(file)[:-1])
    starts = {_numbers(episode[0])[-1] for episode in episodes}
    shortest = min(map(len, episodes))
    if max(starts) - min(starts) <= 1 and shortest > 1:  # some tools count from 0, some from 1
        return episodes
    if shortest >= _FEWEST_FRAMES:
        _log.warning("%s and %s are read as one clip", episodes[0][-1], episodes[1][0].name)
    return [files]


def _numbers(file: Path) -> tuple[Decimal, ...]:
    return tuple(map(Decimal, _NUMBER.findall(file.stem)))


def _grouped(files: Iterable[Path], key: Callable[[Path], Hashable]) -> list[list[Path]]:
    groups = collections.defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return list(groups.values())


def _image_clips(root: Path, files: list[Path], *, is_alone: bool) -> list[Clip]:
    """Names a sequence after its folder or, if it shares that, after its first frame."""
    if has_pages(files[0]):
        return [image_file(file, file.relative_to(root).as_posix()) for file in files]
    place = files[0].parent if is_alone else files[0]
    name = root.resolve().name if place == root else place.relative_to(root).as_posix()
    return [dataclasses.replace(image_sequence(files, name), source=str(place))]
