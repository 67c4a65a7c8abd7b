"""Clips decoded and resized once into a TFDS cache, from which any run of frames is cheap to read.

The cache knows no splits: a video's length is certain only once it is decoded. All clips lie end
to end in one TFDS split, a few frames to a record.
"""

import hashlib
import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import UInt8
from tqdm import tqdm

from gswm_datasets.dataset import DataConfig, Episode, Split
from gswm_datasets.storage import EpisodeBuilder, StoredClips, StoredEpisodes
from gswm_datasets.windows import require_length
from gswm_jax import media
from gswm_jax.errors import InputError

RECORD_FRAMES = 4  # a record is read whole, and most training windows are about this short

ClipFinder = Callable[[], Sequence[media.Clip]]


class Span(NamedTuple):
    """Consecutive frames of one clip, counted after the stride."""

    clip: int
    start: int
    length: int


class FrameCache:
    """The clips that `find` gives. It is called only for new `files`, settings or `label`."""

    def __init__(
        self, config: DataConfig, files: Iterable[Path], find: ClipFinder, label: str = "all"
    ):
        self.builder = DecodedFiles(config, f"{label}_{_fingerprint(config, files)}", find)
        self.builder.ensure_built()
        clips = self.builder.info.metadata["clips"]
        self.names: list[str] = [name for name, _ in clips]
        self.lengths: list[int] = [length for _, length in clips]
        self._first_frames = [0, *itertools.accumulate(self.lengths)]
        count = math.ceil(sum(self.lengths) / RECORD_FRAMES)
        self._records = StoredEpisodes(self.builder, "train", count)

    def read(self, span: Span) -> UInt8[np.ndarray, "time height width 3"]:
        position = self._first_frames[span.clip] + span.start
        end, parts = position + span.length, []
        while position < end:
            record, offset = divmod(position, RECORD_FRAMES)
            count = min(RECORD_FRAMES - offset, end - position)
            parts.append(self._records.window(record, offset, count))
            position += count
        return np.concatenate(parts)

    def clips(self, spans: Sequence[Span], longest: int, source: str) -> StoredClips:
        """Training windows that stay inside `spans`."""
        lengths = np.array([span.length for span in spans], np.int64)
        require_length(lengths, longest, source)
        return StoredClips(SpanEpisodes(self, spans), lengths)


class SpanEpisodes(StoredEpisodes):
    """Episodes that are runs of cached frames rather than records."""

    def __init__(self, cache: FrameCache, spans: Sequence[Span]):
        super().__init__(cache.builder, "train", len(spans))
        self.cache, self.spans = cache, spans

    def __getitem__(self, index: int) -> Episode:
        return {"video": self.cache.read(self.spans[index])}

    def window(self, index: int, start: int, length: int) -> UInt8[np.ndarray, "time h w 3"]:
        span = self.spans[index]
        return self.cache.read(Span(span.clip, span.start + start, length))


class DecodedFiles(EpisodeBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Frames of video files, resized, end to end. The metadata's `clips` says whose they are."""

    # Raise this whenever the records, or the frames that a file decodes to, change.
    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, config: DataConfig, fingerprint: str, find: ClipFinder):
        self._config, self._find = config, find
        height, width = config.frame_size
        variant = f"{config.name}_{height}x{width}_stride{config.frame_stride}_{fingerprint}"
        super().__init__(variant=variant, data_dir=config.cache)

    def layout(self) -> Mapping[str, jax.ShapeDtypeStruct]:
        shape = (RECORD_FRAMES, *self._config.frame_size, 3)
        return {"video": jax.ShapeDtypeStruct(shape, np.uint8)}

    def download_and_prepare(self, **options: Any) -> None:  # type: ignore[override]
        # Found first, so that most bad files are refused before anything is written.
        self._clips = self._find()
        super().download_and_prepare(**options)

    def generate(self, split: Split) -> Iterator[Episode]:
        frames = self._frames()
        while record := list(itertools.islice(frames, RECORD_FRAMES)):
            yield {"video": np.stack(record)}

    def _frames(self) -> Iterator[np.ndarray]:
        decoded = self.info.metadata["clips"] = []
        size, stride = self._config.frame_size, self._config.frame_stride
        expected = [math.ceil((clip.frame_count or 0) / stride) for clip in self._clips]
        total = sum(expected) if all(expected) else None
        with tqdm(desc="Decoding", total=total, unit=" frames", delay=1, mininterval=1) as progress:
            for clip in self._clips:
                length = 0
                for frame in clip.frames(size, stride):
                    length += 1
                    progress.update()
                    yield frame
                decoded.append((clip.name, length))

    def _records(self) -> Iterator[tuple[int, Episode]]:
        for index, record in enumerate(self.generate("train")):
            yield index, record
            record.clear()  # TFDS keeps every example of a shard, only to count them

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Any]]:
        return {"train": [self._records]}


def _fingerprint(config: DataConfig, files: Iterable[Path]) -> str:
    """Changes when a file is added, removed, renamed or written, without reading any."""
    root = Path(config.path).expanduser()
    digest = hashlib.sha256(os.fsencode(root.resolve()))
    for file in files:
        try:
            status = file.stat()
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from error
        name = file.relative_to(root) if file.is_relative_to(root) else file.name
        # The change time also catches a copy that keeps the old modification time.
        facts = str(name), status.st_size, status.st_mtime_ns, status.st_ctime_ns
        digest.update(ascii(facts).encode())
    return digest.hexdigest()[:16]
