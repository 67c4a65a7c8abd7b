"""Networks that read pictures: the paper's, and light ones for the narrow models."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.convolutions import BatchNorm, Conv, Images, activate_and_normalise, convolve
from gswm_jax.errors import InputError
from gswm_jax.layers import Dense, celu, uniform_by_fan_in
from gswm_jax.models.gswm.config import GSWMConfig

Frames = Float[Array, "batch height width 3"]
CellFeatures = Float[Array, "batch rows columns embedding"]

_HE_BY_FAN_OUT = nn.initializers.variance_scaling(2.0, "fan_out", "normal")


class _ResidualBlock(nn.Module):
    features: int
    stride: int
    dtype: str
    axis_name: str | None

    @nn.compact
    def __call__(self, x: Images, train: bool) -> Images:
        def layer(inputs: Array, size: int, stride: int, name: str) -> Array:
            strides = (stride, stride)
            conv = Conv(self.features, size, strides, self.dtype, False, _HE_BY_FAN_OUT, name=name)
            return BatchNorm(self.axis_name, name=f"{name}_norm")(conv(inputs), train)

        y = layer(nn.relu(layer(x, 3, self.stride, "first")), 3, 1, "second")
        return nn.relu(y + (x if self.stride == 1 else layer(x, 1, self.stride, "shortcut")))


class ResNetEncoder(nn.Module):
    """The paper's image encoder: three stages of ResNet-18, without the max pool."""

    config: GSWMConfig
    axis_name: str | None = None

    is_heavy = True  # so tracking gives it several frames at once

    @nn.compact
    def __call__(self, frames: Frames, backgrounds: Frames | None, train: bool) -> CellFeatures:
        config, dtype = self.config, self.config.dtype
        (height, width), (rows, columns) = config.frame_size, config.grid
        if height % (8 * rows) or width % (8 * columns):
            raise InputError(
                f"ResNetEncoder needs a frame size that is a multiple of 8 times the grid; "
                f"{config.frame_size} is not, for {config.grid}."
            )
        stem = self.param("stem", uniform_by_fan_in(7 * 7 * 6), (7, 7, 6, 64))
        if backgrounds is None:
            # Both halves of the kernel would read the same frame.
            x, stem = frames, stem[:, :, :3] + stem[:, :, 3:]
        else:
            x = jnp.concatenate([frames, frames - backgrounds], axis=-1)
        x = convolve(x.astype(dtype), stem.astype(dtype), (2, 2))
        x = nn.relu(BatchNorm(self.axis_name, name="stem_norm")(x, train))
        blocks = [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1)]
        for index, (features, stride) in enumerate(blocks):
            block = _ResidualBlock(features, stride, dtype, self.axis_name, name=f"block{index}")
            x = block(x, train)
        strides = (height // (8 * rows), width // (8 * columns))
        return Conv(config.embedding_size, 3, strides, dtype, name="last")(x)


def _fold(x: Images, rows: int, columns: int) -> Images:
    """Moves each patch of that size into the channels."""
    batch, height, width, _ = x.shape
    x = x.reshape(batch, height // rows, rows, width // columns, columns, -1)
    return x.swapaxes(2, 3).reshape(batch, height // rows, width // columns, -1)


class PatchEncoder(nn.Module):
    """Three dense layers over growing patches. A cell sees half a cell beyond each side."""

    config: GSWMConfig
    axis_name: str | None = None

    @nn.compact
    def __call__(self, frames: Frames, backgrounds: Frames | None, train: bool) -> CellFeatures:
        config, dtype = self.config, self.config.dtype
        (height, width), (rows, columns) = config.frame_size, config.grid
        x = frames
        if backgrounds is not None:
            x = jnp.concatenate([frames, frames - backgrounds], axis=-1)
        patch = max(round(height / rows / 4), 1), max(round(width / columns / 4), 1)
        whole_patches = (4 * rows * patch[0], 4 * columns * patch[1])
        x = jax.image.resize(x, (len(x), *whole_patches, x.shape[-1]), "linear")
        x = nn.relu(Dense(config.embedding_size // 2, dtype, name="layer0")(_fold(x, *patch)))
        x = nn.relu(Dense(config.embedding_size, dtype, name="layer1")(_fold(x, 2, 2)))
        x = _fold(jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), 2, 2)
        x = jnp.concatenate([x[:, :-1, :-1], x[:, :-1, 1:], x[:, 1:, :-1], x[:, 1:, 1:]], axis=-1)
        return Dense(config.embedding_size, dtype, name="layer2")(x)


class _ConvEncoder(nn.Module):
    """Four blocks that halve the size and double the channels, then a linear layer."""

    config: GSWMConfig
    first_channels: int = 16
    first_size: int = 3

    @nn.compact
    def __call__(self, x: Images) -> Float[Array, "batch embedding"]:
        dtype = self.config.dtype
        for index, size in enumerate((self.first_size, 3, 3, 3)):
            x = Conv(self.first_channels << index, size, (2, 2), dtype, name=f"conv{index}")(x)
            x = activate_and_normalise(x, f"norm{index}")
        channels_first = x.transpose(0, 3, 1, 2).reshape(len(x), -1)
        return Dense(self.config.embedding_size, dtype, name="dense")(channels_first)


class ConvGlimpseEncoder(_ConvEncoder):
    """The paper's encoder of proposals and of the environment."""


class ConvBackgroundEncoder(_ConvEncoder):
    """The paper's encoder of whole frames, for the context."""

    first_channels: int = 64
    first_size: int = 7


class DenseEncoder(nn.Module):
    """Two dense layers on a picture, first shrunk to the size of a glimpse."""

    config: GSWMConfig

    @nn.compact
    def __call__(self, x: Images) -> Float[Array, "batch embedding"]:
        config = self.config
        side = config.glimpse_size
        x = jax.image.resize(x, (len(x), side, side, x.shape[-1]), "linear")
        x = celu(Dense(config.hidden_size, config.dtype, name="layer0")(x.reshape(len(x), -1)))
        return Dense(config.embedding_size, config.dtype, name="layer1")(x)
