"""A 3 x 3 convolution in a quarter of the multiplications: Winograd's F(4 x 4, 3 x 3).

Each 6 x 6 tile of the input and the kernel are taken as polynomials and evaluated at 36 points,
where convolving is one matrix product for each point. An interpolation then gives 4 x 4 outputs.
"""

import functools
import operator
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Images = Float[Array, "batch height width _channel"]
Kernel = Float[Array, "3 3 _inputs _outputs"]
Spectrum = Float[Array, "_point _tile _channel"]

TILE = 4

# With these and infinity, float32 results are within about 1e-6 of the direct sum's.
_POINTS = (0, 5 / 8, -5 / 8, 3 / 2, -3 / 2)


def _evaluation(coefficients: int) -> Float[np.ndarray, "6 coefficient"]:
    return np.vstack([np.vander(_POINTS, coefficients, increasing=True), np.eye(coefficients)[-1]])


_INTERPOLATION = np.linalg.inv(_evaluation(TILE + 2)).T
# The kernel takes the denominators, which leaves the input's weights exact in binary.
_DENOMINATORS = np.append(_INTERPOLATION[:-1, -2], 1)[:, None]
_OF_INPUT = (_INTERPOLATION / _DENOMINATORS).round(12)
_OF_OUTPUT = _evaluation(TILE)
_OF_TAPS = _DENOMINATORS * _evaluation(3)

# JAX 0.10 gives a batch of products one core, but runs independent ones side by side.
_HALVES = slice(3), slice(3, 6)


def _mix(matrix: np.ndarray, parts: Sequence[Array], axis: int) -> Array:
    """Stacks a weighted sum of the parts for each row. XLA makes that one pass over memory."""

    def weighted_sum(row: list[float]) -> Array:
        terms = [part if w == 1 else w * part for w, part in zip(row, parts, strict=True) if w]
        return functools.reduce(operator.add, terms)

    return jnp.stack([weighted_sum(row) for row in matrix.tolist()], axis)


def _spectrum(matrix: np.ndarray, x: Images, rows: slice) -> Spectrum:
    """Of tiles as wide as the matrix, centred on every 4 x 4 block, at some rows of points."""
    (_, height, width, channels), side = x.shape, matrix.shape[1]
    x = jnp.pad(x, [(0, 0), *[((side - TILE) // 2,) * 2] * 2, (0, 0)])

    def every_tile(values: Array, length: int, axis: int) -> list[Array]:
        last = length - TILE + 1
        return [jax.lax.slice_in_dim(values, i, i + last, TILE, axis) for i in range(side)]

    x = _mix(matrix[rows], every_tile(x, height, 1), 0)
    return _mix(matrix, every_tile(x, width, 3), 1).reshape(6 * len(x), -1, channels)


def _interpolate(spectra: Sequence[Spectrum], shape: tuple[int, ...]) -> Images:
    batch, height, width, _ = shape
    rows: list[Array] = []
    for spectrum in spectra:
        x = spectrum.reshape(len(spectrum) // 6, 6, batch, height // TILE, width // TILE, -1)
        rows += jnp.unstack(_mix(_OF_OUTPUT.T, jnp.unstack(x, axis=1), 4))
    return _mix(_OF_OUTPUT.T, rows, 2).reshape(batch, height, width, -1)


def _of_kernel(rows: slice) -> Float[np.ndarray, "point 9"]:
    return np.kron(_OF_TAPS[rows], _OF_TAPS).astype(np.float32)


def _evaluated(matrix: np.ndarray, kernel: Kernel) -> Float[Array, "point inputs outputs"]:
    return (matrix @ kernel.reshape(9, -1)).reshape(-1, *kernel.shape[2:])


@jax.jit
def convolve(x: Images, kernel: Kernel) -> Images:
    """With one zero on every side. The sides must be multiples of `TILE`."""
    spectra = [_spectrum(_OF_INPUT, x, h) @ _evaluated(_of_kernel(h), kernel) for h in _HALVES]
    return _interpolate(spectra, x.shape)


@jax.jit
def gradients(x: Images, kernel: Kernel, cotangent: Images) -> tuple[Images, Kernel]:
    """By the input and by the kernel, which share the cotangent's spectrum."""
    spectra, by_kernel = [], jnp.zeros(kernel.shape)
    for half in _HALVES:
        # Seen from the cotangent, the kernel is turned round.
        tiles, turned = _spectrum(_OF_INPUT, cotangent, half), _of_kernel(half)[:, ::-1]
        spectra.append(jnp.einsum("pto,pio->pti", tiles, _evaluated(turned, kernel)))
        by_point = jnp.einsum("pti,pto->pio", _spectrum(_OF_OUTPUT, x, half), tiles)
        by_kernel += (turned.T @ jax.lax.collapse(by_point, 1)).reshape(kernel.shape)
    return _interpolate(spectra, x.shape), by_kernel
