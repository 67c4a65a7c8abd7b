"""The one flat colour behind the objects, known or inferred."""

from collections.abc import Sequence
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from gswm_jax.distributions import Gaussian
from gswm_jax.geometry import Picture
from gswm_jax.layers import Memory
from gswm_jax.stills.config import AttentionConfig, progress
from gswm_jax.stills.networks import ColourDecoder, Encoder, code_head, gaussian_from, lstm


class Background(NamedTuple):
    colour: Float[Array, "... channel"]
    kl: Float[Array, "..."]
    memory: Memory | None = None


def known_background(image: Picture) -> Background:
    """Each channel's median: the true colour, so long as objects cover under half of the image."""
    # Bisecting the 256 levels is many times quicker than sorting.
    level = jnp.zeros(image.shape[1])
    for bit in (128, 64, 32, 16, 8, 4, 2, 1):
        reaching = image > (level[:, None] + bit - 0.5) / 255
        level += bit * (reaching.astype(jnp.float32).mean(axis=(0, 2)) >= 0.5)
    return Background(level / 255, jnp.zeros(()))


def background_pull(
    config: AttentionConfig, image: Picture, background: Background, step: ArrayLike
) -> Float[Array, ""]:
    """A squared error that fades with training, and draws the background to the mean colour.

    Otherwise a slot can take the background's place before the background has learned it.
    """
    weight = 1 - progress(config.background_pull_steps, step)
    return weight * ((background.colour - image.mean(axis=(0, 2))) ** 2).mean() * image.size


class BackgroundReader(nn.Module):
    """One LSTM step on some pictures. A narrow one reads only their mean colours."""

    config: AttentionConfig

    @nn.compact
    def __call__(self, memory: Memory, pictures: Sequence[Picture]) -> Memory:
        if self.config.narrow:
            pictures = [picture.mean(axis=(0, 2), keepdims=True) for picture in pictures]
        planes = jax.lax.stop_gradient(2 * jnp.concatenate(pictures, axis=1) - 1)
        return lstm(self.config)(memory, Encoder(self.config)(planes))


class BackgroundHead(nn.Module):
    config: AttentionConfig

    def setup(self) -> None:
        self.code = code_head(self.config, self.config.colour_size)
        self.decoder = ColourDecoder(self.config)

    def __call__(self, memory: Memory, noise: Float[Array, " code"]) -> Background:
        belief = gaussian_from(self.code(memory.hidden))
        kl = belief.kl(Gaussian.standard()).sum()
        return Background(self.decoder(belief.sample(noise)), kl, memory)
