"""Datasets for object-centric models: simulators, TFDS builders and readers of files."""

from gswm_datasets.catalog import open_dataset, sample_video
from gswm_datasets.dataset import Clips, DataConfig, Dataset, Episode, Episodes, Split
from gswm_datasets.scenes import SceneDataConfig, Scenes, open_scenes

__all__ = [
    "Clips",
    "DataConfig",
    "Dataset",
    "Episode",
    "Episodes",
    "SceneDataConfig",
    "Scenes",
    "Split",
    "open_dataset",
    "open_scenes",
    "sample_video",
]
