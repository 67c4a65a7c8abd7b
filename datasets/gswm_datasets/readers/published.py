"""The authors' folders, with their own splits.

Evaluation reads the files directly, so one split is enough for it. Training reads a cache, since
these files inflate a whole episode to give one frame.
"""

import abc
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

import h5py
import numpy as np

from gswm_datasets.dataset import Clips, DataConfig, Episode, Split, require_split
from gswm_datasets.readers.frame_cache import FrameCache, Span
from gswm_datasets.readers.truth import TRUTH_READERS, resampled
from gswm_jax import media
from gswm_jax.errors import InputError

_STORED_SPLITS = {"train": "train", "validation": "val", "test": "test"}


@dataclasses.dataclass(frozen=True)
class LazyEpisodes:
    size: int
    read: Callable[[int], Episode]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Episode:
        return self.read(range(self.size)[index])


class PublishedFolder(abc.ABC):
    """`config.path` is the dataset's folder, or the one that holds it under its published name."""

    suffix = ""  # of each split's file or folder

    def __init__(self, config: DataConfig):
        self.config = config
        folder = Path(config.path).expanduser()
        if not folder.is_dir():
            raise InputError(
                f"{folder}: not a folder; for {config.name}, data.path is the folder that holds"
                f" {', '.join(name + self.suffix for name in _STORED_SPLITS.values())}"
            )
        published = folder / config.name.upper()
        self.folder = published if published.is_dir() else folder

    @abc.abstractmethod
    def find(self, location: Path, *, for_training: bool) -> Sequence[media.Clip]:
        """A split's episodes, or the parts of them that training draws from."""

    def truth(self, location: Path, index: int, clip: media.Clip) -> Episode:
        return {}

    def episodes(self, split: Split) -> LazyEpisodes:
        config, location = self.config, self._location(split)
        count = config.train_episodes if split == "train" else config.evaluation_episodes
        clips = self.find(location, for_training=False)[: count or None]

        def read(index: int) -> Episode:
            video = clips[index].read(config.frame_size, config.frame_stride)
            return {"video": video, **self.truth(location, index, clips[index])}

        return LazyEpisodes(len(clips), read)

    def clips(self, longest: int) -> Clips:
        location = self._location("train")
        count = self.config.train_episodes or None
        cache = FrameCache(
            self.config,
            media.find_files(location),
            lambda: self.find(location, for_training=True)[:count],
            label=f"first{count}" if count else "all",
        )
        spans = [Span(clip, 0, length) for clip, length in enumerate(cache.lengths)]
        return cache.clips(spans, longest, str(location))

    def _location(self, split: Split) -> Path:
        require_split(split)
        location = self.folder / (_STORED_SPLITS[split] + self.suffix)
        if not location.exists():
            raise InputError(
                f"{location}: not found; it holds the {split} split of {self.config.name}"
                " (for your own videos, use the dataset 'video')"
            )
        return location


class Hdf5Folder(PublishedFolder):
    suffix = ".hdf5"

    def find(self, location: Path, *, for_training: bool) -> Sequence[media.Clip]:
        return media.find_clips(f"{location}:imgs")

    def truth(self, location: Path, index: int, clip: media.Clip) -> Episode:
        name = self.config.name
        with media.reading(location, f"a file of {name}"), h5py.File(location) as file:
            arrays = media.local_arrays(file)

            def column(key: str) -> np.ndarray:
                if key not in arrays:
                    raise InputError(f"{location}: it has no array {key!r}, so it is not {name}")
                return arrays[key][index]

            truth = TRUTH_READERS[name](column)
        if len(truth["boxes"]) != clip.frame_count:
            raise InputError(
                f"{location}: it has truth for {len(truth['boxes'])} of {clip.frame_count} frames"
            )
        return resampled(truth, clip.size, self.config.frame_size, self.config.frame_stride)
