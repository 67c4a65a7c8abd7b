"""The supplement's building blocks, each with its narrow counterpart."""

from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.distributions import Gaussian
from gswm_jax.geometry import from_planar, to_planar
from gswm_jax.layers import Dense, Memory
from gswm_jax.stills.config import StillConfig

Activation = Callable[[Array], Array]
FeatureMap = Float[Array, "_height _width _channel"]

_LOG_VARIANCE_RANGE = (-20.0, 10.0)


def scan(module: nn.Module, step: Callable[..., Any], carry: Any, inputs: Any) -> tuple[Any, Any]:
    """`lax.scan` of `step(module, carry, input)`, with the same weights at every step."""
    return nn.scan(
        step,
        variable_broadcast="params",
        split_rngs={"params": False},
        # The check traces the step a second time, which only making the weights needs.
        check_constancy_invariants=module.is_initializing(),
    )(module, carry, inputs)


def blank_memory(width: int) -> Memory:
    return Memory(jnp.zeros(width), jnp.zeros(width))


def hidden(
    x: Float[Array, " inputs"], widths: Sequence[int], activation: Activation = nn.relu
) -> Float[Array, " outputs"]:
    """Linear, layer norm, activation, for each width. The layers belong to the calling module."""
    for width in widths:
        x = activation(nn.LayerNorm(epsilon=1e-5)(Dense(width)(x)))
    return x


def linear_convolution(x: FeatureMap, features: int, size: int = 3, stride: int = 1) -> FeatureMap:
    return nn.Conv(
        features,
        (size, size),
        stride,
        kernel_init=nn.initializers.variance_scaling(2.0, "fan_out", "normal"),
        bias_init=nn.initializers.constant(0.01),
    )(x)


def convolution(
    x: FeatureMap, features: int, size: int = 3, stride: int = 1, activation: Activation = nn.relu
) -> FeatureMap:
    norm = nn.LayerNorm(epsilon=1e-5, reduction_axes=(0, 1, 2))
    return activation(norm(linear_convolution(x, features, size, stride)))


def upsample(x: FeatureMap) -> FeatureMap:
    return x.repeat(2, axis=0).repeat(2, axis=1)


def gaussian_from(outputs: Float[Array, " outputs"]) -> Gaussian:
    """Reads means, then log variances."""
    mean, log_variance = jnp.split(outputs, 2)
    return Gaussian(mean, jnp.exp(jnp.clip(log_variance, *_LOG_VARIANCE_RANGE) / 2))


class Encoder(nn.Module):
    config: StillConfig

    @nn.compact
    def __call__(self, planes: Float[Array, "height plane width"]) -> Float[Array, " feature"]:
        x = planes
        if not self.config.narrow:
            x = from_planar(x)
            for features, stride in ((8, 1), (8, 2), (16, 1), (16, 2)):
                x = convolution(x, features, stride=stride)
        return hidden(x.ravel(), self.config.widths(1))


class Head(nn.Module):
    """Hidden layers, then a linear output that begins near `start`, if that is given."""

    widths: tuple[int, ...]
    features: int
    start: tuple[float, ...] | None = None

    @nn.compact
    def __call__(self, x: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        return Dense(self.features, start=self.start)(hidden(x, self.widths))


def code_head(config: StillConfig, size: int, name: str | None = None) -> Head:
    """Gives the inputs of `gaussian_from`. A narrow one starts with little noise."""
    start = (0.0,) * size + (-4.0,) * size if config.narrow else None
    return Head(config.widths(1), 2 * size, start, name=name)


class PatchDecoder(nn.Module):
    """A code to a linear patch."""

    config: StillConfig
    channels: int

    @nn.compact
    def __call__(self, code: Float[Array, " code"]) -> Float[Array, "side channel side"]:
        side = self.config.patch_size
        x = hidden(code, self.config.widths(1))
        if self.config.narrow:
            return Dense(side * self.channels * side)(x).reshape(side, self.channels, side)
        x = hidden(x, [(side // 4) ** 2 * 16]).reshape(side // 4, side // 4, 16)
        x = convolution(convolution(upsample(x), 16), 8)
        return to_planar(linear_convolution(convolution(upsample(x), 8), self.channels))


class FlatPatchDecoder(nn.Module):
    """A shape times one colour, which a dense layer learns far sooner than each channel apart."""

    config: StillConfig

    @nn.compact
    def __call__(self, code: Float[Array, " code"]) -> Float[Array, "side channel side"]:
        colour = Head(self.config.widths(0.5), self.config.channels)(code)
        return jax.nn.sigmoid(PatchDecoder(self.config, 1)(code)) * colour[:, None]


class ColourDecoder(nn.Module):
    config: StillConfig

    @nn.compact
    def __call__(self, code: Float[Array, " code"]) -> Float[Array, " channel"]:
        widths = (32,) if self.config.narrow else (16, 16)
        return (Head(widths, self.config.channels)(code) + 1) / 2
