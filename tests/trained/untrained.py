"""One small model with random weights, shared so that the tests compile it once."""

import dataclasses
import functools

import jax
import numpy as np

from gswm_jax import VideoModel
from gswm_jax.models import gswm

CONFIG = dataclasses.replace(gswm.NARROW, background=True, environment="crop")


def random_model(network):
    """Drawn with NumPy, because compiling `init` takes seconds."""
    random = np.random.default_rng(0)

    def draw(shape):
        bound = shape.shape[0] ** -0.5 if shape.ndim > 1 else 0.3
        return random.uniform(-bound, bound, shape.shape).astype(shape.dtype)

    shapes = jax.eval_shape(network.init, jax.random.key(0))
    return VideoModel(network, jax.tree.map(draw, shapes))


@functools.cache
def model():
    untrained = random_model(gswm.GSWM(CONFIG))
    variables = jax.tree.map(np.array, untrained.variables)
    # So that it finds objects and keeps them.
    variables["params"]["discovery"]["attribute_head"]["layer2"]["bias"][0] = 2
    variables["params"]["propagation"]["changes"]["layer2"]["bias"][0] = 2
    return dataclasses.replace(untrained, variables=variables)


def video(*leading, size=(64, 64)):
    return np.random.default_rng(1).integers(0, 256, (*leading, *size, 3), np.uint8)
