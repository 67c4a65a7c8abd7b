"""Still-image networks with random weights, compiled as cheaply as XLA can."""

import functools

import jax
import numpy as np
from flax import traverse_util

quickly = functools.partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})

TINY = {"frame_size": (12, 16), "slots": 3, "hidden_size": 8, "patch_size": 8}


def weight_shapes(network):
    shapes = jax.eval_shape(network.fresh, jax.random.key(0))
    return traverse_util.flatten_dict(shapes["params"], sep="/")


def random_weights(network):
    """Drawn with NumPy, because compiling `init` takes seconds."""
    random = np.random.default_rng(0)

    def draw(path, shape):
        bound = np.prod(shape[:-1]) ** -0.5 if len(shape) > 1 else 0.3
        return np.float32(random.uniform(-bound, bound, shape) + path.endswith("scale"))

    flat = {path: draw(path, leaf.shape) for path, leaf in weight_shapes(network).items()}
    return {"params": traverse_util.unflatten_dict(flat, sep="/")}


def kernels(shapes, prefix):
    """The kernels' shapes under a module, sorted."""
    return sorted(
        leaf.shape
        for path, leaf in shapes.items()
        if path.startswith(prefix) and path.endswith("kernel")
    )


def image(config):
    return jax.device_put(np.random.default_rng(1).random(config.planar_shape, np.float32))


def loss_and_untrained_weights(network):
    """A sampled loss, and the weights that it gives no gradient. LSTMs here start from zero."""

    def loss(variables):
        terms, _ = network.apply(variables, image(network.config), jax.random.key(0))
        return sum(terms.values())

    value, gradients = quickly(jax.value_and_grad(loss))(random_weights(network))
    flat = traverse_util.flatten_dict(jax.device_get(gradients["params"]), sep="/")
    assert all(np.isfinite(g).all() and g.dtype == np.float32 for g in flat.values())
    return value, [path for path, g in flat.items() if not g.any() and not path.endswith("start")]
