"""A variant as a dataset: layouts are chosen once, and images are drawn when needed."""

import dataclasses
import functools
import zlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, UInt8

from gswm_datasets.dataset import SPLITS, Episode, Split, require_split
from gswm_datasets.scenes import sprites
from gswm_datasets.scenes.config import VARIANTS, SceneDataConfig, Variant
from gswm_datasets.scenes.layouts import Layout, choose_layouts, draw
from gswm_datasets.windows import require_length, windows

# Scenes are always made this many at a time, so a smaller split is the start of a larger one.
CHUNK = 250


class GeneratedScenes:
    """The dataset that `config` names, whatever its `source`. Nothing is written."""

    def __init__(self, config: SceneDataConfig):
        self.config, self.variant = config, VARIANTS[config.name]
        has_digits = self.variant.sprites == "digits"
        self.digits = sprites.digits_label(config.digits) if has_digits else None

    def episodes(self, split: Split) -> "GeneratedSplit":
        require_split(split)
        return self._split(split, (2, 3))

    def four_objects(self) -> "GeneratedSplit":
        return self._split("test", (4, 4))

    def clips(self, longest: int) -> "GeneratedClips":
        require_length(np.ones(1, int), longest, self.config.name)
        train = self.episodes("train")
        chunks = map(train.layouts, range(0, len(train), CHUNK))
        layouts = Layout(
            *(np.concatenate(parts)[: len(train)] for parts in zip(*chunks, strict=True))
        )
        return GeneratedClips(self.variant, train.sprites, layouts)

    def _split(self, split: Split, objects: tuple[int, int]) -> "GeneratedSplit":
        config = self.config
        return GeneratedSplit(
            self.variant,
            sprites.digits(config.digits, split) if self.digits else sprites.shapes(),
            objects,
            [zlib.crc32(config.name.encode()), SPLITS.index(split), objects[1]],
            config.train_images if split == "train" else config.evaluation_images,
        )


class GeneratedSplit:
    def __init__(
        self,
        variant: Variant,
        bank: sprites.Sprites,
        objects: tuple[int, int],
        seed: list[int],
        size: int,
    ):
        self.variant, self.sprites, self.objects = variant, bank, objects
        self._seed, self._size = seed, size
        self._chunk = functools.lru_cache(maxsize=2)(self._draw_chunk)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Episode]:
        return (self[index] for index in range(self._size))

    def __getitem__(self, index: int) -> Episode:
        chunk, offset = divmod(range(self._size)[index], CHUNK)
        return {name: array[offset].copy() for name, array in self._chunk(chunk * CHUNK).items()}

    def layouts(self, start: int) -> Layout:
        return choose_layouts(self.variant, self.sprites, self.objects, CHUNK, [*self._seed, start])

    def _draw_chunk(self, start: int) -> Episode:
        layouts = self.layouts(start).ready(self.sprites)
        images, shapes = jax.device_get(draw(self.variant, layouts))
        return {
            "video": images[:, None],
            "shapes": shapes,
            "colours": layouts.colours,
            "present": layouts.present,
            "background": layouts.background,
        }


@dataclasses.dataclass(frozen=True, eq=False)
class GeneratedClips:
    variant: Variant
    bank: sprites.Sprites
    layouts: Layout

    def batches(self, *, length: int, **choice: Any) -> Iterator[Layout]:
        chosen = windows(np.ones(len(self.layouts.present), int), length=length, **choice)
        return (self.layouts.ready(self.bank, scenes) for scenes, _ in chosen)

    def to_video(self, batch: Layout) -> UInt8[Array, "batch 1 height width channel"]:
        return draw(self.variant, batch)[0][:, None]
