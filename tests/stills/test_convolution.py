import flax.linen as nn
import jax
import numpy as np
import pytest

from gswm_jax.stills.convolution import Conv, LayerNorm


def assert_same_with_gradients(ours, theirs, shapes, x):
    """Over a batch, since a kernel's gradient is laid out for one."""
    random = np.random.default_rng(0)
    weights = {"params": {k: random.normal(size=s).astype(np.float32) for k, s in shapes.items()}}
    x = random.normal(1, size=(2, *x)).astype(np.float32)

    def with_gradients(apply):
        y, backward = jax.vjp(jax.vmap(apply, (None, 0)), weights, x)
        return y, backward(np.cos(np.arange(y.size, dtype=np.float32)).reshape(y.shape))

    found, expected = jax.jit(lambda: (with_gradients(ours), with_gradients(theirs)))()
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=2e-4, strict=True)


@pytest.mark.parametrize("shape", [(7, 10, 2), (6, 5, 3), (7, 77, 3), (6, 80, 2)])
@pytest.mark.parametrize(
    ("size", "stride", "zoom"), [(3, 1, 1), (3, 2, 1), (3, 1, 2), (4, 2, 1), (4, 1, 2)]
)
def test_the_convolution_is_flaxs_on_repeated_pixels(shape, size, stride, zoom):
    def theirs(weights, x):
        return nn.Conv(5, (size, size), stride).apply(weights, x.repeat(zoom, 0).repeat(zoom, 1))

    shapes = {"kernel": (size, size, shape[2], 5), "bias": 5}
    assert_same_with_gradients(Conv(5, size, stride, zoom=zoom).apply, theirs, shapes, shape)


def test_the_norm_is_flaxs_over_the_whole_map():
    theirs = nn.LayerNorm(epsilon=1e-5, reduction_axes=(0, 1, 2))
    assert_same_with_gradients(LayerNorm().apply, theirs.apply, {"scale": 3, "bias": 3}, (4, 5, 3))
