"""Reads the recordings of the authors' release, and rebuilds the weights that made them."""

import json
import zlib
from pathlib import Path

import numpy as np

from gswm_jax.models.gswm import Noise, ObjectNoise

FOLDER = Path(__file__).parent / "recordings"
NAMES = ("balls_interaction", "maze", "maze_no_aoe", "maze_no_sa", "single_ball_deter")


def arrays(name):
    return dict(np.load(FOLDER / f"{name}.npz"))


def state_dict(name):
    """Each tensor is uniform noise, seeded by its name."""
    manifest = json.loads((FOLDER / f"{name}.json").read_text())

    def tensor(key, shape, centre, spread, same_as=None):
        seed = zlib.crc32(f"{manifest['seed']}/{same_as or key}".encode())
        unit = np.random.RandomState(seed).uniform(-1, 1, shape)
        return np.asarray(centre + spread * unit, np.float32)

    return {key: tensor(key, **fields) for key, fields in manifest["tensors"].items()}


def noise(config, recording):
    def part(key, empty_shape=None):
        return recording.get(f"train/noise/{key}", np.zeros(empty_shape or 0)).astype(np.float32)

    def for_objects(stage):
        presence = part(f"{stage}/pres")[..., 0]
        attributes = [part(f"{stage}/{name}") for name in ("depth", "where", "what")]
        state = part(f"{stage}/state", (*presence.shape, 0))
        return ObjectNoise(presence, np.concatenate(attributes, axis=-1), state)

    context = part("context", (*recording["video"].shape[:2], config.context_size))
    return Noise(for_objects("discovery"), for_objects("propagation"), context)
