"""Video datasets for object-centric models: simulators, TFDS builders and readers of files."""

from gswm_datasets.catalog import open_dataset
from gswm_datasets.dataset import Clips, DataConfig, Dataset, Episode, Episodes, Split

__all__ = ["Clips", "DataConfig", "Dataset", "Episode", "Episodes", "Split", "open_dataset"]
