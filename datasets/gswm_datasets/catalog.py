"""Finds the dataset that a config names."""

import difflib

from gswm_datasets.dataset import DataConfig, Dataset
from gswm_datasets.simulated import SimulatedDataset
from gswm_datasets.simulators import SIMULATORS
from gswm_jax.errors import InputError

FILE_DATASETS = ("video", "obj3d")
NAMES = (*SIMULATORS, *FILE_DATASETS)
SOURCES = ("tfds", "simulator")


def open_dataset(config: DataConfig) -> Dataset:
    """Opens a simulated dataset, building its TFDS cache if need be, or the files at a path."""
    _require_known("dataset", config.name, NAMES)
    _require_known("data source", config.source, SOURCES)
    # Imported here because TFDS and the video decoders are slow to load, and often not needed.
    if config.path or config.name in FILE_DATASETS:
        from gswm_datasets.readers import open_files

        return open_files(config)
    if config.source == "tfds":
        from gswm_datasets.builders import open_built

        return open_built(config)
    return SimulatedDataset(config)


def _require_known(kind: str, name: str, known: tuple[str, ...]) -> None:
    if name not in known:
        nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0)[0]
        raise InputError(
            f"unknown {kind} {name!r}; did you mean {nearest!r}? (known: {', '.join(known)})"
        )
