"""Convolutions of one image with few channels, and the norm that follows them."""

import functools
import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Key

from gswm_jax.stills.tiling import FeatureMap, Kernel, convolve_on_cpu

QUIET = 0.02
"""The gain of a layer that gives pixels. At full gain they start as noise brighter than white."""

_KEPT = "kept"


def frugally(layers: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `layers(module, x)` keep only what its products give for the backward pass.

    Norms and activations are quicker to compute again than to stack up in a scan.
    """
    policies = jax.checkpoint_policies
    policy = policies.save_from_both_policies(
        policies.save_only_these_names(_KEPT), policies.dots_with_no_batch_dims_saveable
    )
    return nn.remat(layers, prevent_cse=False, policy=policy)


def _he_by_fan_out(key: Key[Array, ""], shape: tuple[int, ...], gain: float) -> Kernel:
    # Drawn flat, since the same numbers on four axes take seconds to compile.
    std = gain * math.sqrt(2 / (shape[0] * shape[1] * shape[3]))
    return (std * jax.random.normal(key, (math.prod(shape),))).reshape(shape)


class Conv(nn.Module):
    """Pads so that the output has `ceil(zoom * side / stride)` pixels a side, and gives float32."""

    features: int
    size: int = 3
    stride: int = 1
    dtype: str = "float32"
    gain: float = 1.0  # of the initial weights
    zoom: int = 1  # times that each pixel of the input is first repeated, each way

    @nn.compact
    def __call__(self, x: FeatureMap) -> FeatureMap:
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", functools.partial(_he_by_fan_out, gain=self.gain), shape)
        bias = self.param("bias", nn.initializers.constant(0.01), (self.features,))
        y = _convolve(x.astype(self.dtype), kernel.astype(self.dtype), self.stride, self.zoom)
        return checkpoint_name(y.astype(jnp.float32) + bias, _KEPT)


@functools.partial(jax.jit, static_argnums=(2, 3))
def _convolve(x: FeatureMap, kernel: Kernel, stride: int, zoom: int) -> FeatureMap:
    def native(x: FeatureMap, kernel: Kernel) -> FeatureMap:
        x, layout = x.repeat(zoom, axis=1), ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            x[None], kernel, (stride, stride), "SAME", dimension_numbers=layout
        )[0]

    def tiled(x: FeatureMap, kernel: Kernel) -> FeatureMap:
        return convolve_on_cpu(x, kernel, stride, zoom)

    return jax.lax.platform_dependent(x.repeat(zoom, axis=0), kernel, cpu=tiled, default=native)


class LayerNorm(nn.Module):
    """Over a whole map, with a gain and a bias for each channel.

    Model files number it along with Flax's class of this name.
    """

    @nn.compact
    def __call__(self, x: FeatureMap) -> FeatureMap:
        scale = self.param("scale", nn.initializers.ones, x.shape[-1:])
        bias = self.param("bias", nn.initializers.zeros, x.shape[-1:])
        mean, power = checkpoint_name((x.mean(), (x * x).mean()), _KEPT)
        gain = scale * jax.lax.rsqrt(jnp.maximum(power - mean**2, 0) + 1e-5)
        return x * gain + (bias - mean * gain)
