"""Finds the dataset that a config names."""

import numpy as np
from jaxtyping import UInt8

from gswm_datasets.dataset import DataConfig, Dataset
from gswm_datasets.simulated import SimulatedDataset
from gswm_datasets.simulators import SIMULATORS
from gswm_jax.errors import unknown

FILE_DATASETS = ("video", "obj3d")
NAMES = (*SIMULATORS, *FILE_DATASETS)
SOURCES = ("tfds", "simulator")


def open_dataset(config: DataConfig) -> Dataset:
    """Opens a simulated dataset, building its TFDS cache if need be, or the files at a path."""
    if config.name not in NAMES:
        raise unknown("dataset", config.name, NAMES)
    if config.source not in SOURCES:
        raise unknown("data.source", config.source, SOURCES)
    # Imported here because TFDS and the video decoders are slow to load, and often not needed.
    if config.path or config.name in FILE_DATASETS:
        from gswm_datasets.readers import open_files

        return open_files(config)
    if config.source == "tfds":
        from gswm_datasets.builders import open_built

        return open_built(config)
    return SimulatedDataset(config)


def sample_video(
    name: str = "balls_interaction", index: int = 0
) -> UInt8[np.ndarray, "time height width 3"]:
    """A test episode of a simulated dataset, made on the spot."""
    if name not in SIMULATORS:
        raise unknown("simulated dataset", name, SIMULATORS)
    return SimulatedDataset(DataConfig(name)).episodes("test")[index]["video"]
