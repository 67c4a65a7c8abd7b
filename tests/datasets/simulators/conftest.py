import os
from pathlib import Path

import h5py
import jax
import pytest


@pytest.fixture(scope="session")
def authors_arrays():
    """Reads `<NAME>/test.hdf5`, as made by the authors' generators, from $GSWM_AUTHORS_DATA."""
    folder = os.environ.get("GSWM_AUTHORS_DATA")
    if not folder:
        pytest.skip("set GSWM_AUTHORS_DATA to a folder of the authors' HDF5 datasets")

    def read(name):
        with h5py.File(Path(folder, name.upper(), "test.hdf5")) as file:
            return {key: array[:3] for key, array in file.items()}

    return read


@pytest.fixture(scope="session")
def simulate():
    """Some trajectories of a simulator, as NumPy arrays that lead with [episode]."""

    def run(simulator, episodes):
        keys = jax.random.split(jax.random.key(1), episodes)
        return jax.device_get(jax.jit(jax.vmap(simulator.simulate))(keys))

    return run
