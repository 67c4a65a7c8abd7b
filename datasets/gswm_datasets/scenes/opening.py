"""Finds the still images that a config names."""

from typing import Protocol, runtime_checkable

from gswm_datasets.dataset import Dataset, Episodes
from gswm_datasets.scenes.config import FILES, SceneDataConfig
from gswm_datasets.scenes.generated import GeneratedScenes
from gswm_jax.errors import InputError


@runtime_checkable
class Scenes(Dataset, Protocol):
    """A dataset whose episodes have one frame. Generated ones list their objects front to back.

    video       uint8 [1, height, width, channel]
    shapes      uint8 [object, height, width]  whole alpha, hidden parts included
    colours     uint8 [object, channel]
    present     bool  [object]
    background  uint8 [channel]
    """

    digits: str | None
    """Which digits the images show, if they are drawn from any."""

    def four_objects(self) -> Episodes | None:
        """Test images with more objects than training ever shows; files have none."""
        ...


def open_scenes(config: SceneDataConfig) -> Scenes:
    """Opens a variant, building its TFDS cache if need be, or the files at a path."""
    if config.name == FILES and not config.path:
        raise InputError("Set data.path to a folder of images, an array or an .h5 file.")
    # Imported here because TFDS is slow to load, and often not needed.
    if config.path:
        from gswm_datasets.scenes.files import ImageFiles

        return ImageFiles(config)
    if config.source == "tfds":
        from gswm_datasets.scenes.builder import StoredScenes

        return StoredScenes(config)
    return GeneratedScenes(config)
