"""Networks that draw glimpses and backgrounds from codes, as values from 0 to 1."""

import math

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.convolutions import Conv, Images, activate_and_normalise, pixel_shuffle
from gswm_jax.errors import InputError
from gswm_jax.layers import MLP, Dense, celu
from gswm_jax.models.gswm.config import GSWMConfig

Codes = Float[Array, "batch code"]
Glimpses = Float[Array, "batch side side 4"]  # colour, then alpha
Backgrounds = Float[Array, "batch height width 3"]

_SEED_CHANNELS = 128
_ENLARGEMENT = 16
_PICTURE_GAIN = 5.0  # lets a pixel reach black or white in a few hundred steps


def _seed_size(size: tuple[int, int], field: str) -> tuple[int, int]:
    if size[0] % _ENLARGEMENT or size[1] % _ENLARGEMENT:
        raise InputError(f"A convolutional decoder needs model.{field} in multiples of 16.")
    return size[0] // _ENLARGEMENT, size[1] // _ENLARGEMENT


def _enlarge(seed: Codes, size: tuple[int, int], channels: int, dtype: str) -> Images:
    """Four sub-pixel convolutions, which belong to the calling module."""
    x = seed.reshape(len(seed), _SEED_CHANNELS, *size).transpose(0, 2, 3, 1)
    for index, features in enumerate((64, 32, 16)):
        x = pixel_shuffle(Conv(4 * features, dtype=dtype, name=f"conv{index}")(x))
        x = activate_and_normalise(x, f"norm{index}")
    x = pixel_shuffle(Conv(4 * channels, dtype=dtype, name="conv3")(x))
    return nn.sigmoid(x.astype(jnp.float32))


class ConvGlimpseDecoder(nn.Module):
    config: GSWMConfig

    @nn.compact
    def __call__(self, what: Codes) -> Glimpses:
        config = self.config
        size = _seed_size((config.glimpse_size, config.glimpse_size), "glimpse_size")
        seed = Dense(_SEED_CHANNELS * math.prod(size), config.dtype, name="dense")(what)
        return _enlarge(celu(seed), size, 4, config.dtype)


class ConvBackgroundDecoder(nn.Module):
    config: GSWMConfig

    @nn.compact
    def __call__(self, context: Codes) -> Backgrounds:
        config = self.config
        size = _seed_size(config.frame_size, "frame_size")
        seed = Dense(_SEED_CHANNELS * math.prod(size), config.dtype, name="dense")(context)
        return _enlarge(seed, size, 3, config.dtype)


class DenseGlimpseDecoder(nn.Module):
    config: GSWMConfig

    @nn.compact
    def __call__(self, what: Codes) -> Glimpses:
        config, side = self.config, self.config.glimpse_size
        logits = MLP(config.hidden_size, side * side * 4, config.dtype, name="mlp")(what)
        return nn.sigmoid(logits).reshape(len(what), side, side, 4)


class DenseBackgroundDecoder(nn.Module):
    """Mixes as many learned pictures as the context has numbers."""

    config: GSWMConfig

    @nn.compact
    def __call__(self, context: Codes) -> Backgrounds:
        config = self.config
        mixture = MLP(config.hidden_size, config.context_size, config.dtype, name="mlp")(context)
        pictures = Dense(3 * math.prod(config.frame_size), config.dtype, name="pictures")
        logits = _PICTURE_GAIN * pictures(mixture).astype(jnp.float32)
        return nn.sigmoid(logits).reshape(len(context), *config.frame_size, 3)
