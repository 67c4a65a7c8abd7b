"""Dense and recurrent layers, initialised as PyTorch does.

Weights are float32. `dtype` is what products are computed in.
"""

from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Initializer = Callable[..., Array]


def uniform_by_fan_in(fan_in: int, gain: float = 1.0) -> Initializer:
    bound = gain * fan_in**-0.5
    return lambda key, shape: jax.random.uniform(key, shape, minval=-bound, maxval=bound)


@jax.custom_jvp
def celu(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    return jnp.where(x > 0, x, jnp.exp(jnp.minimum(x, 0)) - 1)


@celu.defjvp
def _celu_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    # The slope follows from the output, which the next layer keeps anyway.
    y = celu(*primals)
    return y, tangents[0] * (jnp.minimum(y, 0) + 1)


class Dense(nn.Module):
    """A linear layer.

    Attributes:
        fan_in: For a layer that is one term of a wider one, the wider one's inputs.
        start: If given, the outputs begin close to these values.
    """

    features: int
    dtype: str = "float32"
    use_bias: bool = True
    fan_in: int | None = None
    start: tuple[float, ...] | None = None

    @nn.compact
    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        init = uniform_by_fan_in(self.fan_in or x.shape[-1], 1.0 if self.start is None else 0.1)
        kernel = self.param("kernel", init, (x.shape[-1], self.features))
        y = x.astype(self.dtype) @ kernel.astype(self.dtype)
        if not self.use_bias:
            return y
        bias_init = init if self.start is None else lambda *_: jnp.array(self.start, jnp.float32)
        return y + self.param("bias", bias_init, (self.features,)).astype(self.dtype)


class MLP(nn.Module):
    """Two hidden layers with CELU, and a linear float32 output."""

    hidden: int
    features: int
    dtype: str = "float32"
    start: tuple[float, ...] | None = None

    @nn.compact
    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        x = celu(Dense(self.hidden, self.dtype, name="layer0")(x))
        x = celu(Dense(self.hidden, self.dtype, name="layer1")(x))
        output = Dense(self.features, self.dtype, start=self.start, name="layer2")
        return output(x).astype(jnp.float32)


class Memory(NamedTuple):
    """An LSTM's state."""

    hidden: Float[Array, "... width"]
    cell: Float[Array, "... width"]


class LSTM(nn.Module):
    """An LSTM cell with a learned initial state."""

    width: int
    dtype: str = "float32"

    def setup(self) -> None:
        self.gates = Dense(4 * self.width, self.dtype, fan_in=self.width)
        self.start = self.param("start", nn.initializers.normal(1.0), (2, self.width))

    def initial(self, batch: tuple[int, ...] = ()) -> Memory:
        return Memory(*(jnp.broadcast_to(part, (*batch, self.width)) for part in self.start))

    def __call__(self, memory: Memory, x: Float[Array, "*batch inputs"]) -> Memory:
        gates = self.gates(jnp.concatenate([x, memory.hidden], axis=-1)).astype(jnp.float32)
        write, keep, value, read = jnp.split(gates, 4, axis=-1)
        cell = jax.nn.sigmoid(keep) * memory.cell + jax.nn.sigmoid(write) * jnp.tanh(value)
        return Memory(jax.nn.sigmoid(read) * jnp.tanh(cell), cell)
