"""The TFDS builder of the generated scenes, with a config for each variant."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import jax
import numpy as np
import tensorflow_datasets as tfds

from gswm_datasets.dataset import SPLITS, Episode
from gswm_datasets.scenes.config import FRAME_SIZE, VARIANTS, SceneDataConfig
from gswm_datasets.scenes.generated import GeneratedScenes
from gswm_datasets.storage import EpisodeBuilder, StoredDataset, StoredEpisodes

FOUR_OBJECTS: Any = "test_four_objects"


class LayeredScenes(EpisodeBuilder):
    """Shapes or MNIST digits on a flat background, with each object's whole layer."""

    # Raise this whenever the scenes change, so that old caches are not read.
    VERSION = tfds.core.Version("1.0.0")
    BUILDER_CONFIGS: ClassVar = [tfds.core.BuilderConfig(name=name) for name in VARIANTS]

    def __init__(
        self,
        *,
        config: str = BUILDER_CONFIGS[0].name,
        data_dir: Any = None,
        file_format: Any = None,
        version: Any = None,
        **options: Any,
    ):
        """`options` are fields of `SceneDataConfig`, such as `digits` and `train_images`."""
        data = SceneDataConfig(config, **options)
        self.generated = GeneratedScenes(data)
        sizes = f"train{data.train_images}", f"evaluation{data.evaluation_images}"
        variant = "_".join(filter(None, (config, self.generated.digits, *sizes)))
        super().__init__(
            variant=variant, data_dir=data_dir, file_format=file_format, version=version
        )
        # TFDS unpickles a builder, as in a data loader's workers, by constructing it from these.
        self._original_state = {"config": config, "data_dir": data_dir, "version": version}
        self._original_state |= options

    def layout(self) -> Mapping[str, jax.ShapeDtypeStruct]:
        channels, objects = self.generated.variant.channels, 4
        return {
            "video": jax.ShapeDtypeStruct((1, *FRAME_SIZE, channels), np.uint8),
            "shapes": jax.ShapeDtypeStruct((objects, *FRAME_SIZE), np.uint8),
            "colours": jax.ShapeDtypeStruct((objects, channels), np.uint8),
            "present": jax.ShapeDtypeStruct((objects,), np.bool_),
            "background": jax.ShapeDtypeStruct((channels,), np.uint8),
        }

    def generate(self, split: Any) -> Iterable[Episode]:
        scenes = self.generated
        return scenes.four_objects() if split == FOUR_OBJECTS else scenes.episodes(split)

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Any]]:
        splits = (*SPLITS, FOUR_OBJECTS)
        return {split: [functools.partial(self._examples, split)] for split in splits}


class StoredScenes(StoredDataset):
    def __init__(self, config: SceneDataConfig):
        builder = LayeredScenes(
            config=config.name,
            data_dir=config.cache,
            digits=config.digits,
            train_images=config.train_images,
            evaluation_images=config.evaluation_images,
        )
        super().__init__(builder)
        self.digits = builder.generated.digits

    def four_objects(self) -> StoredEpisodes:
        return StoredEpisodes(self.builder, FOUR_OBJECTS, len(self.lengths("test")))
