import jax
import jax.numpy as jnp
import numpy as np
import pytest

from gswm_jax.convolutions import convolve


@pytest.mark.parametrize(
    ("shape", "size", "stride"),
    [
        ((6, 6, 3), 3, (1, 1)),
        ((7, 10, 3), 3, (2, 2)),
        ((9, 8, 3), 7, (2, 3)),
        ((2, 2, 3), 3, (2, 2)),
        ((64, 65, 3), 7, (2, 2)),  # many pixels of few channels
        ((16, 20, 32), 3, (1, 1)),  # Winograd's, in tiles of 2
        ((24, 28, 32), 3, (1, 1)),  # and of 4
    ],
)
def test_values_and_gradients_are_those_of_xlas_convolution(shape, size, stride):
    random = np.random.default_rng(0)
    x = jnp.asarray(random.normal(size=(3, 2, *shape)), jnp.float32)
    kernel = jnp.asarray(random.normal(size=(size, size, shape[-1], 33)) / 10, jnp.float32)

    def plain(x, kernel, stride):
        padding, layout = [(size // 2, size // 2)] * 2, ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(x, kernel, stride, padding, dimension_numbers=layout)

    def through(function):
        def loss(x, kernel):
            return jnp.sin(jax.vmap(lambda images: function(images, kernel, stride))(x)).sum()

        return jax.tree.leaves(jax.jit(jax.value_and_grad(loss, (0, 1)))(x, kernel))

    for ours, expected in zip(through(convolve), through(plain), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-3)
