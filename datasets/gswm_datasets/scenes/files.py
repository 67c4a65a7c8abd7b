"""A user's images, or an .h5 file of GMIOO's author, as a dataset. Neither has any truth."""

import functools
from pathlib import Path

import h5py

from gswm_datasets.dataset import SPLITS, Clips, DataConfig, Split, require_split
from gswm_datasets.readers.frame_cache import FrameCache, Span, SpanEpisodes
from gswm_datasets.readers.splitting import HELD_OUT_SHARE, Division, shuffling_key
from gswm_datasets.scenes.config import FILES, MOST_IMAGES, SceneDataConfig
from gswm_jax import media
from gswm_jax.errors import InputError

_AUTHORS_ARRAYS = ("train/image", "valid/image", "test/image")
_MOST_HELD_OUT = 10_000  # in each of validation and test


class ImageFiles:
    digits: str | None = None

    def __init__(self, config: SceneDataConfig):
        self.config, files = config, media.find_files(config.path)
        has_splits = _is_authors_file(Path(config.path).expanduser())
        cached = DataConfig(
            FILES, path=config.path, cache=config.cache, frame_size=config.frame_size
        )
        self.cache = FrameCache(cached, files, functools.partial(_find, config.path, has_splits))
        images = [
            [Span(clip, index, 1) for index in range(length)]
            for clip, length in enumerate(self.cache.lengths)
        ]
        if has_splits:
            self.division: Division = dict(zip(SPLITS, images, strict=True))
        else:
            self.division = self._divide([span for spans in images for span in spans])

    def episodes(self, split: Split) -> SpanEpisodes:
        require_split(split)
        count = self.config.train_images if split == "train" else self.config.evaluation_images
        return SpanEpisodes(self.cache, self.division[split][:count])

    def four_objects(self) -> None:
        return None

    def clips(self, longest: int) -> Clips:
        return self.cache.clips(self.episodes("train").spans, longest, self.config.path)

    def _divide(self, images: list[Span]) -> Division:
        """By the images' names alone, so that no setting moves one from training to test."""
        if len(images) < len(SPLITS):
            raise InputError(
                f"{self.config.path}: it has {len(images)} image(s), and train, validation and"
                " test need one each"
            )

        def shuffled(image: Span) -> bytes:
            return shuffling_key(f"{self.cache.names[image.clip]}:{image.start}")

        images = sorted(images, key=shuffled)
        held = min(max(round(HELD_OUT_SHARE * len(images)), 1), _MOST_HELD_OUT)
        return {
            "test": images[:held],
            "validation": images[held : 2 * held],
            "train": images[2 * held :],
        }


def _is_authors_file(path: Path) -> bool:
    if path.suffix.lower() not in (".h5", ".hdf5") or not path.is_file():
        return False
    with media.reading(path, "an HDF5 file"), h5py.File(path) as file:
        arrays = media.local_arrays(file)
        return all(name in arrays and arrays[name].ndim == 4 for name in _AUTHORS_ARRAYS)


def _find(path: str, has_splits: bool) -> list[media.Clip]:
    paths = [f"{path}:{name}" for name in _AUTHORS_ARRAYS] if has_splits else [path]
    clips = [clip for each in paths for clip in media.find_images(each)]
    if sum(clip.frame_count or 0 for clip in clips) > MOST_IMAGES:
        raise InputError(f"{path}: it has over {MOST_IMAGES:,} images")
    return clips
