"""A user's videos, frames or arrays as a dataset."""

import functools
import logging

from gswm_datasets.dataset import Clips, DataConfig, Split, require_split
from gswm_datasets.readers.frame_cache import FrameCache, SpanEpisodes
from gswm_datasets.readers.splitting import FEWEST_FRAMES, SHORTEST_EPISODE, as_episodes, divide
from gswm_jax import media
from gswm_jax.errors import InputError

_log = logging.getLogger(__name__)


class UserVideos:
    def __init__(self, config: DataConfig):
        self.config = config
        find = functools.partial(media.find_clips, config.path)
        self.cache = FrameCache(config, media.find_files(config.path), find)
        stride = config.frame_stride
        self._source = config.path + (f" at frame_stride {stride}" if stride > 1 else "")
        division = divide(self.cache.names, self.cache.lengths)
        if division is None:
            raise InputError(
                f"{self._source}: no clip is long enough to split into train, validation and test;"
                f" the longest of {len(self.cache.lengths)} has {max(self.cache.lengths)} frames,"
                f" and it takes one of {FEWEST_FRAMES} or three of {SHORTEST_EPISODE}"
            )
        division["train"] = division["train"][: config.train_episodes or None]
        self.division = division

    def episodes(self, split: Split) -> SpanEpisodes:
        require_split(split)
        spans = as_episodes(self.division[split])
        count = 0 if split == "train" else self.config.evaluation_episodes
        if 0 < count < len(spans):
            spans = [spans[index * len(spans) // count] for index in range(count)]
        return SpanEpisodes(self.cache, spans)

    def clips(self, longest: int) -> Clips:
        clips = self.cache.clips(self.division["train"], longest, self._source)
        if short := [
            n
            for n, length in zip(self.cache.names, self.cache.lengths, strict=True)
            if length < longest
        ]:
            _log.warning(
                "%d clip(s), such as %s, are too short for training windows of %d frames",
                *(len(short), short[0], longest),
            )
        return clips
