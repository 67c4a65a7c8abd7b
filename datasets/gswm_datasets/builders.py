"""TFDS builders of the simulated datasets. Importing this module registers them by name."""

import dataclasses
import types
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import tensorflow_datasets as tfds

from gswm_datasets.dataset import DataConfig, Episode, Split
from gswm_datasets.scenes.builder import LayeredScenes  # noqa: F401 (registers it)
from gswm_datasets.simulated import SimulatedDataset
from gswm_datasets.simulators import SIMULATORS
from gswm_datasets.storage import EpisodeBuilder, StoredDataset


class SimulatedBuilder(EpisodeBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Stores the episodes of the simulator that has the builder's name."""

    # Raise this whenever a simulator's episodes change, so that old caches are not read.
    VERSION = tfds.core.Version("1.0.0")

    def __init__(
        self, *, data_dir: Any = None, file_format: Any = None, version: Any = None, **options: Any
    ):
        """`options` are fields of `DataConfig`, such as `frame_size` and `train_episodes`."""
        self.simulated = SimulatedDataset(DataConfig(self.name, **options))
        height, width = self.simulated.simulator.frame_size
        sizes = self.simulated.sizes
        variant = (
            f"{height}x{width}_stride{self.simulated.stride}"
            f"_train{sizes['train']}_evaluation{sizes['test']}"
            f"{'_late' if options.get('late_arrivals') else ''}"
        )
        super().__init__(
            variant=variant, data_dir=data_dir, file_format=file_format, version=version
        )
        # TFDS unpickles a builder, as in a data loader's workers, by constructing it from these.
        self._original_state = {"data_dir": data_dir, "version": version, **options}

    def layout(self) -> Mapping[str, jax.ShapeDtypeStruct]:
        return self.simulated.layout()

    def generate(self, split: Split) -> Iterable[Episode]:
        return self.simulated.episodes(split)


def _register(name: str) -> Any:
    """TFDS registers a builder when its class is defined."""
    members = {"name": name, "__module__": __name__, "__doc__": SIMULATORS[name].__doc__}
    builder = types.new_class(name, (SimulatedBuilder,), exec_body=lambda ns: ns.update(members))
    globals()[name] = builder  # where pickle looks for it
    return builder


BUILDERS = {name: _register(name) for name in SIMULATORS}


def open_built(config: DataConfig) -> StoredDataset:
    options = {key: value for key, value in dataclasses.asdict(config).items() if key != "name"}
    builder = BUILDERS[config.name](data_dir=config.cache, **options)
    return StoredDataset(builder, builder.simulated.training_frames)
