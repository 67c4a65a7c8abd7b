"""Narrow convolutions, rewritten into the forms at which XLA's CPU backend is quick.

Its kernels need about 32 output channels, so a tile of neighbouring columns becomes the channels of
one convolution with a wider kernel and stride. Repeated columns fold into that kernel too.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jaxtyping import Array, Float

FeatureMap = Float[Array, "_height _width _channel"]
Kernel = Float[Array, "size size _inputs _outputs"]
Padding = tuple[int, int]

_QUICK_CHANNELS, _QUICK_KERNEL_GRADIENT_CHANNELS = 32, 16
_FEWEST_TILES = 6  # in a row; with fewer, a matrix product is quicker

# Inside a loop, a convolution is quick only in the first layout. The second transposes to it.
_PLAIN, _FOR_KERNEL_GRADIENT = ("NHWC", "HWIO", "NHWC"), ("CHWN", "IHWO", "HWNC")


class _Columns(NamedTuple):
    """Which column each tap reads for each output, on a row that goes on past both ends."""

    source: np.ndarray
    target: np.ndarray
    tap: np.ndarray
    inputs: int
    outputs: int
    period: tuple[int, int]  # the pattern repeats after so many inputs and outputs

    @classmethod
    def of(cls, inputs: int, size: int, stride: int, zoom: int) -> "_Columns":
        reach = 2 * zoom * _QUICK_CHANNELS + size
        target, tap = np.mgrid[-reach:reach, :size].reshape(2, -1)
        source = (target * stride + tap - _same(inputs * zoom, size, stride)[0]) // zoom
        return cls(source, target, tap, inputs, -(-inputs * zoom // stride), (stride, zoom))

    def reversed(self) -> "_Columns":
        ends = self.outputs, self.inputs, self.period[::-1]
        return _Columns(self.target, self.source, self.tap, *ends)

    def tiled(self, kernel: Kernel, channels: int) -> tuple[Array, int, Padding]:
        """The kernel, stride and padding of tiles that have at least so many channels."""
        periods = -(-channels // (self.period[1] * kernel.shape[3]))
        stride, tile = (periods * count for count in self.period)
        inside = (self.target >= 0) & (self.target < tile)
        source, first = self.source[inside], int(self.source[inside].min())
        taps = np.zeros((source.max() + 1 - first, tile, len(kernel)), kernel.dtype)
        taps[source - first, self.target[inside], self.tap[inside]] = 1
        wide = jnp.einsum("jqb,abcd->ajcqd", taps, kernel)
        end = first + len(taps) + (self.outputs - 1) // tile * stride
        return wide.reshape(*wide.shape[:3], -1), stride, (-first, end - self.inputs)


def _same(side: int, size: int, stride: int) -> Padding:
    return jax.lax.padtype_to_pads((side,), (size,), (stride,), "SAME")[0]


def convolve_on_cpu(x: FeatureMap, kernel: Kernel, stride: int, zoom: int) -> FeatureMap:
    """Repeats each column `zoom` times, then convolves with SAME padding."""
    # An odd number of input channels takes several times as long.
    odd = [(0, 0), (0, 0), (0, x.shape[2] % 2)]
    return _convolve(jnp.pad(x, odd), jnp.pad(kernel, [*odd, (0, 0)]), stride, zoom)


def _as_product(x: FeatureMap, kernel: Kernel, stride: int) -> FeatureMap:
    """A row's taps widen the input and a column's the output, so neither grows by their square."""
    size = len(kernel)
    x = jnp.pad(x, [*(_same(side, size, stride) for side in x.shape[:2]), (0, 0)])

    def tap(values: Array, offset: int, axis: int) -> Array:
        end = values.shape[axis] - size + 1 + offset
        return jax.lax.slice_in_dim(values, offset, end, stride, axis)

    wide = jnp.concatenate([tap(x, column, 1) for column in range(size)], axis=-1)
    rows = wide @ jnp.concatenate(list(kernel.reshape(size, wide.shape[-1], -1)), axis=-1)
    parts = [tap(part, row, 0) for row, part in enumerate(jnp.split(rows, size, axis=-1))]
    return functools.reduce(jnp.add, parts)


def _in_tiles(
    x: FeatureMap, kernel: Kernel, columns: _Columns, stride: int, padding: Padding
) -> FeatureMap:
    """The stride and the padding are the rows'."""
    wide, step, sides = columns.tiled(kernel, _QUICK_CHANNELS)
    y = jax.lax.conv_general_dilated(
        x[None], wide, (stride, step), [padding, sides], dimension_numbers=_PLAIN
    )
    return y.reshape(y.shape[1], -1, kernel.shape[3])[:, : columns.outputs]


def _along_flat_rows(
    x: FeatureMap, kernel: Kernel, columns: _Columns, stride: int, padding: Padding
) -> FeatureMap:
    """The same result, laid out so that the kernel's gradient needs only to move the batch last."""
    channels = x.shape[2]
    wide, step, (left, right) = columns.tiled(kernel, _QUICK_KERNEL_GRADIENT_CHANNELS)
    y = jax.lax.conv_general_dilated(
        x.reshape(1, len(x), -1, 1),
        wide.reshape(1, len(wide), -1, wide.shape[3]),
        (stride, step * channels),
        [padding, (left * channels, right * channels)],
        dimension_numbers=_FOR_KERNEL_GRADIENT,
    )
    return y.reshape(len(y), -1, kernel.shape[3])[:, : columns.outputs]


@functools.partial(jax.custom_jvp, nondiff_argnums=(2, 3))
def _convolve(x: FeatureMap, kernel: Kernel, stride: int, zoom: int) -> FeatureMap:
    columns = _Columns.of(x.shape[1], len(kernel), stride, zoom)
    if columns.outputs * kernel.shape[3] < _FEWEST_TILES * _QUICK_CHANNELS:
        return _as_product(x.repeat(zoom, axis=1), kernel, stride)
    return _in_tiles(x, kernel, columns, stride, _same(len(x), len(kernel), stride))


def _tangent(stride: int, zoom: int, primals: Any, tangents: Any) -> tuple[Array, Array]:
    """Each term is written so that its transpose, which is what training runs, is quick.

    Under `vmap`, a custom VJP would make a kernel's gradient for each image apart.
    """
    (x, kernel), (x_change, kernel_change), size = primals, tangents, len(primals[1])
    y = _convolve(x, kernel, stride, zoom)
    columns, padding = _Columns.of(x.shape[1], size, stride, zoom), _same(len(x), size, stride)

    def by_input(cotangent: Array) -> Array:
        # Padding between the rows would be folded into a slow, dilated convolution.
        spread = jnp.pad(
            cotangent.reshape(len(y), -1), [(0, 0), (0, (stride - 1) * y.size // len(y))]
        )
        spread = spread.reshape(-1, *y.shape[1:])[: len(x)]
        sides = size - 1 - padding[0], padding[0]
        return _in_tiles(spread, kernel[::-1].swapaxes(2, 3), columns.reversed(), 1, sides)

    terms = []
    if not isinstance(x_change, SymbolicZero):
        terms += jax.linear_transpose(by_input, y)(x_change)
    if not isinstance(kernel_change, SymbolicZero):
        terms.append(_along_flat_rows(x, kernel_change, columns, stride, padding))
    return y, functools.reduce(jnp.add, terms)


_convolve.defjvp(_tangent, symbolic_zeros=True)
