"""Sums and repeats along a short axis of a large array, each the other's gradient.

XLA's CPU backend hands a reduction to a kernel that is up to 50 times slower than a chain of
additions when the axis is short and not the last. The additions fuse on every backend.
"""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array


def add_along(x: Array, axis: int) -> Array:
    """`x.sum(axis, keepdims=True)`."""
    return _add(x, axis, x.shape[axis])


def repeat_along(x: Array, axis: int, count: int) -> Array:
    """Broadcasts an axis of length 1."""
    return _repeat(x, axis, count)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _add(x: Array, axis: int, count: int) -> Array:
    return functools.reduce(jax.lax.add, jnp.split(x, count, axis))


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _repeat(x: Array, axis: int, count: int) -> Array:
    shape = list(x.shape)
    shape[axis] = count
    return jnp.broadcast_to(x, shape)


_add.defvjp(lambda *inputs: (_add(*inputs), None), lambda a, n, _, g: (_repeat(g, a, n),))
_repeat.defvjp(lambda *inputs: (_repeat(*inputs), None), lambda a, n, _, g: (_add(g, a, n),))
