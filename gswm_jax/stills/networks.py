"""The supplement's building blocks, each with its narrow counterpart."""

from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.distributions import Gaussian
from gswm_jax.geometry import from_planar, to_planar
from gswm_jax.layers import LSTM, Dense, Memory
from gswm_jax.stills.config import StillConfig
from gswm_jax.stills.convolution import Conv, LayerNorm, frugally
from gswm_jax.stills.tiling import FeatureMap

Activation = Callable[[Array], Array]

_LOG_VARIANCE_RANGE = (-20.0, 10.0)


def scan(module: Any, step: Callable[..., Any], carry: Any, inputs: Any) -> tuple[Any, Any]:
    """`lax.scan` of `step(module, carry, input)`, with the same weights at every step."""
    return nn.scan(
        nn.remat(step, prevent_cse=False) if module.config.remat else step,
        variable_broadcast="params",
        split_rngs={"params": False},
        # The check traces the step a second time, which only making the weights needs.
        check_constancy_invariants=module.is_initializing(),
    )(module, carry, inputs)


def lstm(config: StillConfig) -> LSTM:
    return LSTM(config.hidden_size, config.dtype)


def blank_memory(width: int) -> Memory:
    return Memory(jnp.zeros(width), jnp.zeros(width))


def hidden(
    config: StillConfig,
    x: Float[Array, " inputs"],
    widths: Sequence[int],
    activation: Activation = nn.relu,
) -> Float[Array, " outputs"]:
    """Linear, layer norm, activation, for each width. The layers belong to the calling module."""
    for width in widths:
        x = activation(nn.LayerNorm(epsilon=1e-5)(Dense(width, config.dtype)(x)))
    return x


def convolution(
    config: StillConfig,
    x: FeatureMap,
    features: int,
    size: int = 3,
    stride: int = 1,
    activation: Activation = nn.relu,
    zoom: int = 1,
) -> FeatureMap:
    return activation(LayerNorm()(Conv(features, size, stride, config.dtype, zoom=zoom)(x)))


def gaussian_from(outputs: Float[Array, " outputs"]) -> Gaussian:
    """Reads means, then log variances."""
    mean, log_variance = jnp.split(outputs, 2)
    return Gaussian(mean, jnp.exp(jnp.clip(log_variance, *_LOG_VARIANCE_RANGE) / 2))


class Encoder(nn.Module):
    config: StillConfig

    @nn.compact
    def __call__(self, planes: Float[Array, "height plane width"]) -> Float[Array, " feature"]:
        if self.config.narrow:
            return hidden(self.config, planes.ravel(), self.config.widths(1))
        return self._convolve(planes)

    @frugally
    def _convolve(self, planes: Float[Array, "height plane width"]) -> Float[Array, " feature"]:
        x = from_planar(planes)
        for features, stride in ((8, 1), (8, 2), (16, 1), (16, 2)):
            x = convolution(self.config, x, features, stride=stride)
        return hidden(self.config, x.ravel(), self.config.widths(1))


class Head(nn.Module):
    """Hidden layers, then a linear output that begins near `start`, if that is given."""

    config: StillConfig
    widths: tuple[int, ...]
    features: int
    start: tuple[float, ...] | None = None

    @nn.compact
    def __call__(self, x: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        output = Dense(self.features, self.config.dtype, start=self.start)
        return output(hidden(self.config, x, self.widths)).astype(jnp.float32)


def code_head(config: StillConfig, size: int, shares: tuple[int, ...] = (1,)) -> Head:
    """Gives the inputs of `gaussian_from`. A narrow one starts with little noise."""
    start = (0.0,) * size + (-4.0,) * size if config.narrow else None
    return Head(config, config.widths(*shares), 2 * size, start)


class PatchDecoder(nn.Module):
    """A code to a linear patch."""

    config: StillConfig
    channels: int
    gain: float = 1.0  # of the last convolution

    @nn.compact
    def __call__(self, code: Float[Array, " code"]) -> Float[Array, "side channel side"]:
        config, side = self.config, self.config.patch_size
        if config.narrow:
            pixels = Head(config, config.widths(1), side * self.channels * side)(code)
            return pixels.reshape(side, self.channels, side)
        return self._convolve(code)

    @frugally
    def _convolve(self, code: Float[Array, " code"]) -> Float[Array, "side channel side"]:
        config, grid = self.config, self.config.patch_size // 4
        x = hidden(config, code, [config.hidden_size, grid**2 * 16]).reshape(grid, grid, 16)
        for features, zoom in ((16, 2), (8, 1), (8, 2)):
            x = convolution(config, x, features, zoom=zoom)
        return to_planar(Conv(self.channels, dtype=config.dtype, gain=self.gain)(x))


class FlatPatchDecoder(nn.Module):
    """A shape times one colour, which a dense layer learns far sooner than each channel apart."""

    config: StillConfig

    @nn.compact
    def __call__(self, code: Float[Array, " code"]) -> Float[Array, "side channel side"]:
        colour = Head(self.config, self.config.widths(0.5), self.config.channels)(code)
        return jax.nn.sigmoid(PatchDecoder(self.config, 1)(code)) * colour[:, None]


class ColourDecoder(nn.Module):
    config: StillConfig

    @nn.compact
    def __call__(self, code: Float[Array, " code"]) -> Float[Array, " channel"]:
        widths = (32,) if self.config.narrow else (16, 16)
        return (Head(self.config, widths, self.config.channels)(code) + 1) / 2
