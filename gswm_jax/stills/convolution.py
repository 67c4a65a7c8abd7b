"""A convolution of one image, whose gradient stays quick inside a scan."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

FeatureMap = Float[Array, "_height _width _channel"]
Kernel = Float[Array, "size size inputs outputs"]

QUIET = 0.02
"""The gain of a layer that gives pixels. At full gain they start as noise brighter than white."""


class Conv(nn.Module):
    """Pads so that the output has `ceil(side / stride)` pixels a side, and gives float32."""

    features: int
    size: int = 3
    stride: int = 1
    dtype: str = "float32"
    gain: float = 1.0  # of the initial weights

    @nn.compact
    def __call__(self, x: FeatureMap) -> FeatureMap:
        shape = (self.size, self.size, x.shape[-1], self.features)
        he = nn.initializers.variance_scaling(2 * self.gain**2, "fan_out", "normal")
        kernel = self.param("kernel", he, shape)
        bias = self.param("bias", nn.initializers.constant(0.01), (self.features,))
        y = _convolve(x.astype(self.dtype), kernel.astype(self.dtype), self.stride)
        return y.astype(jnp.float32) + bias


@functools.partial(jax.jit, static_argnums=2)
def _convolve(x: FeatureMap, kernel: Kernel, stride: int) -> FeatureMap:
    def native(x: FeatureMap, kernel: Kernel) -> FeatureMap:
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            x[None], kernel, (stride, stride), "SAME", dimension_numbers=layout
        )[0]

    # Inside a loop, XLA's CPU backend takes 5 to 35 times as long over a convolution's gradient.
    product = functools.partial(_as_product, stride=stride)
    return jax.lax.platform_dependent(
        x, kernel, cpu=jax.checkpoint(product, prevent_cse=False), default=native
    )


def _as_product(x: FeatureMap, kernel: Kernel, stride: int) -> FeatureMap:
    """A row's taps widen the input and a column's the output, so neither grows by their square."""
    size = len(kernel)
    padding = jax.lax.padtype_to_pads(x.shape[:2], (size, size), (stride, stride), "SAME")
    x = jnp.pad(x, [*padding, (0, 0)])

    def tap(values: Array, offset: int, axis: int) -> Array:
        end = values.shape[axis] - size + 1 + offset
        return jax.lax.slice_in_dim(values, offset, end, stride, axis)

    wide = jnp.concatenate([tap(x, column, 1) for column in range(size)], axis=-1)
    rows = wide @ jnp.concatenate(list(kernel.reshape(size, wide.shape[-1], -1)), axis=-1)
    parts = [tap(part, row, 0) for row, part in enumerate(jnp.split(rows, size, axis=-1))]
    return functools.reduce(jnp.add, parts)
