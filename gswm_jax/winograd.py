"""A 3 x 3 convolution in fewer multiplications: Winograd's F(m x m, 3 x 3).

Each tile of the input and the kernel are taken as polynomials and evaluated at (m + 2)^2 points,
where convolving is one matrix product for each point. An interpolation then gives m x m outputs.
Tiles of 2 need 44% of a direct sum's multiplications, and round as finely. Tiles of 4 need 25%,
and have three times the rounding error.
"""

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Images = Float[Array, "batch height width _channel"]
Kernel = Float[Array, "3 3 _inputs _outputs"]
Spectrum = Float[Array, "_point _tile _channel"]

FINE_TILE, COARSE_TILE = 2, 4

# Infinity is the last point of each.
_POINTS = {FINE_TILE: (0, 1, -1), COARSE_TILE: (0, 5 / 8, -5 / 8, 3 / 2, -3 / 2)}


class _Transforms(NamedTuple):
    of_input: Float[np.ndarray, "point point"]
    of_output: Float[np.ndarray, "point tile"]
    of_taps: Float[np.ndarray, "point 3"]

    @classmethod
    def for_tile(cls, tile: int) -> "_Transforms":
        def evaluation(terms: int) -> Float[np.ndarray, "point term"]:
            return np.vstack([np.vander(_POINTS[tile], terms, increasing=True), np.eye(terms)[-1]])

        interpolation = np.linalg.inv(evaluation(tile + 2)).T
        # The kernel takes the denominators, which leaves the input's weights exact in binary.
        denominators = np.append(interpolation[:-1, -2], 1)[:, None]
        of_input = (interpolation / denominators).round(12)
        return cls(of_input, evaluation(tile), denominators * evaluation(3))

    @property
    def halves(self) -> tuple[slice, slice]:
        """JAX 0.10 gives a batch of products one core, but runs independent ones side by side."""
        middle = len(self.of_input) // 2
        return slice(middle), slice(middle, None)

    def of_kernel(self, rows: slice) -> Float[np.ndarray, "points 9"]:
        return np.kron(self.of_taps[rows], self.of_taps).astype(np.float32)


def _mix(matrix: np.ndarray, parts: Sequence[Array], axis: int) -> Array:
    """Stacks a weighted sum of the parts for each row. XLA makes that one pass over memory."""

    def weighted_sum(row: list[float]) -> Array:
        terms = [part if w == 1 else w * part for w, part in zip(row, parts, strict=True) if w]
        return functools.reduce(operator.add, terms)

    return jnp.stack([weighted_sum(row) for row in matrix.tolist()], axis)


def _spectrum(matrix: np.ndarray, x: Images, rows: slice) -> Spectrum:
    """Of windows as wide as the matrix, centred on every tile, at some rows of points."""
    (_, height, width, channels), (points, side) = x.shape, matrix.shape
    tile = points - 2
    x = jnp.pad(x, [(0, 0), *[((side - tile) // 2,) * 2] * 2, (0, 0)])

    def every_tile(values: Array, length: int, axis: int) -> list[Array]:
        last = length - tile + 1
        return [jax.lax.slice_in_dim(values, i, i + last, tile, axis) for i in range(side)]

    x = _mix(matrix[rows], every_tile(x, height, 1), 0)
    return _mix(matrix, every_tile(x, width, 3), 1).reshape(points * len(x), -1, channels)


def _interpolate(matrix: np.ndarray, spectra: Sequence[Spectrum], shape: tuple[int, ...]) -> Images:
    (batch, height, width, _), (points, tile) = shape, matrix.shape
    rows: list[Array] = []
    for spectrum in spectra:
        x = spectrum.reshape(points // 2, points, batch, height // tile, width // tile, -1)
        rows += jnp.unstack(_mix(matrix.T, jnp.unstack(x, axis=1), 4))
    return _mix(matrix.T, rows, 2).reshape(batch, height, width, -1)


def _evaluated(matrix: np.ndarray, kernel: Kernel) -> Float[Array, "point inputs outputs"]:
    return (matrix @ kernel.reshape(9, -1)).reshape(-1, *kernel.shape[2:])


@functools.partial(jax.jit, static_argnums=2)
def convolve(x: Images, kernel: Kernel, tile: int) -> Images:
    """With one zero on every side. The sides must be multiples of the tile."""
    transforms = _Transforms.for_tile(tile)
    spectra = [
        _spectrum(transforms.of_input, x, half) @ _evaluated(transforms.of_kernel(half), kernel)
        for half in transforms.halves
    ]
    return _interpolate(transforms.of_output, spectra, x.shape)


@functools.partial(jax.jit, static_argnums=3)
def gradients(x: Images, kernel: Kernel, cotangent: Images, tile: int) -> tuple[Images, Kernel]:
    """By the input and by the kernel, which share the cotangent's spectrum."""
    transforms = _Transforms.for_tile(tile)
    spectra, by_kernel = [], jnp.zeros(kernel.shape)
    for half in transforms.halves:
        tiles = _spectrum(transforms.of_input, cotangent, half)
        # Seen from the cotangent, the kernel is turned round.
        turned = transforms.of_kernel(half)[:, ::-1]
        spectra.append(jnp.einsum("pto,pio->pti", tiles, _evaluated(turned, kernel)))
        by_point = jnp.einsum("pti,pto->pio", _spectrum(transforms.of_output, x, half), tiles)
        by_kernel += (turned.T @ jax.lax.collapse(by_point, 1)).reshape(kernel.shape)
    return _interpolate(transforms.of_output, spectra, x.shape), by_kernel
