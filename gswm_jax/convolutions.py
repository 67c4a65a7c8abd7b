"""Convolutions and the norms that follow them, with PyTorch's padding and initialisation."""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Float

from gswm_jax import winograd
from gswm_jax.layers import Initializer, celu, uniform_by_fan_in

Images = Float[Array, "batch _height _width _channel"]

CONVOLVED = "convolved"
"""Names the results of convolutions, for a policy of `jax.checkpoint` to keep."""

_EPSILON = 1e-5
_CHANNELS_PER_GROUP = 16
_WORTH_HALVING = 2**17  # numbers in a batch
_LAYOUT = ("NHWC", "HWIO", "NHWC")


def _taps(inputs: int, size: int, stride: int) -> np.ndarray:
    """One-hot [input, output, tap]: which tap of a kernel joins an input to an output."""
    outputs = np.arange(0, inputs, stride)
    tap = np.arange(inputs)[:, None] - outputs + size // 2
    return (tap[..., None] == np.arange(size)).astype(np.float32)


def convolve(
    x: Images, kernel: Float[Array, "size size inputs outputs"], stride: tuple[int, int]
) -> Images:
    """Convolves with `size // 2` zeros on every side."""
    batch, height, width, _ = x.shape
    size = kernel.shape[0]
    if size == 1:
        return x[:, :: stride[0], :: stride[1]] @ kernel[0, 0]
    if height * width <= 4:
        # Most taps of so small a map fall on padding; the rest form a dense layer.
        rows, columns = _taps(height, size, stride[0]), _taps(width, size, stride[1])
        taps = np.einsum("ipa,jqb->ijpqab", rows, columns).astype(kernel.dtype)
        matrix = jnp.einsum("ijpqab,abcd->ijcpqd", taps, kernel)
        flat = x.reshape(batch, -1)
        return (flat @ matrix.reshape(flat.shape[1], -1)).reshape(batch, *matrix.shape[3:])
    return checkpoint_name(_convolve(x, kernel, stride), CONVOLVED)


def _native(x: Array, kernel: Array, stride: tuple[int, int]) -> Array:
    padding = [(len(kernel) // 2, len(kernel) // 2)] * 2
    return jax.lax.conv_general_dilated(x, kernel, stride, padding, dimension_numbers=_LAYOUT)


def _suits_winograd(x: Array, kernel: Array, stride: tuple[int, int]) -> bool:
    """Its transforms are paid for by many channels and many tiles."""
    batch, height, width, _ = x.shape
    return (
        (len(kernel), stride, x.dtype) == (3, (1, 1), jnp.float32)
        and jax.default_matmul_precision.value not in ("highest", "float32")
        and height % winograd.COARSE_TILE == width % winograd.COARSE_TILE == 0
        and min(kernel.shape[2:]) >= 32
        and batch * height * width >= 512
    )


def _quickest_tile(x: Array) -> int:
    """With few tiles, the time goes into transforming the kernel."""
    return winograd.COARSE_TILE if x.size // x.shape[-1] > 1024 else winograd.FINE_TILE


def _in_halves(function: Callable[[Array], Array], x: Array) -> Array:
    """JAX 0.10 gives a convolution one CPU core, but runs independent ones side by side."""
    if len(x) < 2 or x.size < _WORTH_HALVING:
        return function(x)
    return jnp.concatenate([function(half) for half in jnp.array_split(x, 2)])


def _forward(x: Array, kernel: Array, stride: tuple[int, int], tile: int | None = None) -> Array:
    native = functools.partial(_native, stride=stride)

    def on_cpu(x: Array, kernel: Array) -> Array:
        if _suits_winograd(x, kernel, stride):
            return winograd.convolve(x, kernel, tile or _quickest_tile(x))
        return _in_halves(lambda half: native(half, kernel), x)

    return jax.lax.platform_dependent(x, kernel, cpu=on_cpu, default=native)


def _forward_in_training(x: Array, kernel: Array, stride: tuple[int, int]) -> Any:
    """Coarse tiles would move a training loss by up to 1e-5 of itself."""
    return _forward(x, kernel, stride, winograd.FINE_TILE), (x, kernel)


def _backward(stride: tuple[int, int], inputs: tuple[Array, Array], cotangent: Array) -> Any:
    """Inside a loop, XLA's CPU backend is quick only in the forward pass's own layout.

    JAX's gradients of a convolution have other layouts, and take up to 100 times as long there.
    """

    def as_jax_does(x: Array, kernel: Array, cotangent: Array) -> Any:
        return jax.vjp(functools.partial(_native, stride=stride), x, kernel)[1](cotangent)

    def in_forward_layout(x: Array, kernel: Array, cotangent: Array) -> Any:
        by_input = _in_halves(functools.partial(_input_gradient, kernel, stride=stride), cotangent)
        by_input = by_input[:, : x.shape[1], : x.shape[2]]
        return by_input, _kernel_gradient(x, cotangent, len(kernel), stride)

    by_winograd = functools.partial(winograd.gradients, tile=_quickest_tile(cotangent))
    on_cpu = by_winograd if _suits_winograd(*inputs, stride) else in_forward_layout
    return jax.lax.platform_dependent(*inputs, cotangent, cpu=on_cpu, default=as_jax_does)


def _input_gradient(kernel: Array, cotangent: Array, stride: tuple[int, int]) -> Array:
    """Each pixel of a stride's block has a smaller kernel of its own, so no zeros are spread."""
    size, padding, selectors = len(kernel), [], []
    for step in stride:
        offsets = np.arange(-(size // 2 // step), (size // 2 + step - 1) // step + 1)
        taps = np.arange(step) + size // 2 - step * offsets[:, None]
        selectors.append(taps[..., None] == np.arange(size))
        padding.append((-int(offsets[0]), int(offsets[-1])))
    selector = np.einsum("ipa,jqb->ipjqab", *selectors).astype(kernel.dtype)
    kernels = jnp.einsum("ipjqab,abcd->ijdpqc", selector, kernel)
    blocks = jax.lax.conv_general_dilated(
        cotangent, jax.lax.collapse(kernels, 3), (1, 1), padding, dimension_numbers=_LAYOUT
    )
    batch, rows, columns, _ = blocks.shape
    blocks = blocks.reshape(batch, rows, columns, stride[0], -1).swapaxes(2, 3)
    return blocks.reshape(batch, rows * stride[0], columns * stride[1], -1)


def _kernel_gradient(x: Array, cotangent: Array, size: int, stride: tuple[int, int]) -> Array:
    batch, height, width, channels = x.shape
    padded = jnp.pad(x, [(0, 0), *[(size // 2, size // 2)] * 2, (0, 0)])
    if channels <= 32 and batch * height * width >= 8192:
        # So many short runs are slow to gather. This convolves with the batch as the channels.
        operands = padded.swapaxes(0, 3), jnp.moveaxis(cotangent, 0, 2)
        sums = jax.lax.conv_general_dilated(*operands, (1, 1), "VALID", None, stride, _LAYOUT)
        return jnp.moveaxis(sums[:, :size, :size], 0, 2)
    rows = [padded[:, tap : tap + height : stride[0]] for tap in range(size)]
    taps = [row[:, :, tap : tap + width : stride[1]] for row in rows for tap in range(size)]
    patches = jax.lax.collapse(jnp.concatenate(taps, axis=-1), 0, 3)
    return (patches.T @ jax.lax.collapse(cotangent, 0, 3)).reshape(size, size, channels, -1)


_convolve = jax.custom_vjp(
    lambda x, kernel, stride: _forward(x, kernel, stride), nondiff_argnums=(2,)
)
_convolve.defvjp(_forward_in_training, _backward)


class Conv(nn.Module):
    features: int
    size: int = 3
    stride: tuple[int, int] = (1, 1)
    dtype: str = "float32"
    use_bias: bool = True
    kernel_init: Initializer | None = None

    @nn.compact
    def __call__(self, x: Images) -> Images:
        init = uniform_by_fan_in(self.size**2 * x.shape[-1])
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", self.kernel_init or init, shape)
        y = convolve(x.astype(self.dtype), kernel.astype(self.dtype), self.stride)
        if not self.use_bias:
            return y
        return y + self.param("bias", init, (self.features,)).astype(self.dtype)


def activate_and_normalise(x: Images, name: str) -> Images:
    """CELU, then a group norm that belongs to the calling module."""
    norm = nn.GroupNorm(
        num_groups=x.shape[-1] // _CHANNELS_PER_GROUP,
        epsilon=_EPSILON,
        dtype=x.dtype,
        use_fast_variance=False,
        name=name,
    )
    return norm(celu(x))


def pixel_shuffle(x: Images) -> Images:
    """Doubles the size, reading channels as (channel, row, column)."""
    batch, height, width, _ = x.shape
    x = x.reshape(batch, height, width, -1, 2, 2).transpose(0, 1, 4, 2, 5, 3)
    return x.reshape(batch, 2 * height, 2 * width, -1)


class BatchNorm(nn.Module):
    """Batch norm whose running variance is unbiased, unlike Flax's.

    Attributes:
        axis_name: A mapped axis, such as devices, that the statistics span too.
    """

    axis_name: str | None = None
    momentum: float = 0.9

    @nn.compact
    def __call__(self, x: Images, train: bool) -> Images:
        channels = (x.shape[-1],)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, channels)
        running_variance = self.variable("batch_stats", "var", jnp.ones, channels)
        values = x.astype(jnp.float32)
        mean, variance = running_mean.value, running_variance.value
        if train:
            mean = self._mean(values)
            variance = self._mean((values - mean) ** 2)
            count = x.size // x.shape[-1]
            count *= jax.lax.axis_size(self.axis_name) if self.axis_name else 1
            unbiased = variance * count / (count - 1)
            running_mean.value += (1 - self.momentum) * (mean - running_mean.value)
            running_variance.value += (1 - self.momentum) * (unbiased - running_variance.value)
        scale = self.param("scale", nn.initializers.ones, channels)
        bias = self.param("bias", nn.initializers.zeros, channels)
        y = (values - mean) * (scale * jax.lax.rsqrt(variance + _EPSILON)) + bias
        return y.astype(x.dtype)

    def _mean(self, values: Images) -> Float[Array, " channel"]:
        mean = values.mean(axis=(0, 1, 2))
        return jax.lax.pmean(mean, self.axis_name) if self.axis_name else mean
