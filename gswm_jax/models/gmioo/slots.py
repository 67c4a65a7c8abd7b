"""One object: what is believed of it, and the networks that start and revise that belief."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.distributions import Gaussian
from gswm_jax.layers import Memory
from gswm_jax.models.gmioo.config import GMIOOConfig
from gswm_jax.models.gmioo.occlusion import place
from gswm_jax.stills.focus import Focus
from gswm_jax.stills.networks import (
    ColourDecoder,
    Head,
    PatchDecoder,
    blank_memory,
    code_head,
    gaussian_from,
    hidden,
    lstm,
)

_SMALLEST_TAU = 1e-6


class Slot(NamedTuple):
    where: Memory  # the paper's w
    what: Memory  # the paper's u
    focus: Focus
    box: Float[Array, "... 4"]
    patch: Float[Array, "... side side"]
    colour: Float[Array, "... channel"]
    tau: Float[Array, "... 2"]  # of the belief about its stick
    logit: Float[Array, "..."]  # of zeta, its presence
    box_kl: Float[Array, "..."]
    code_kl: Float[Array, "..."]

    def shape(self, config: GMIOOConfig) -> Float[Array, "height width"]:
        return place(config, self.patch, self.box)

    def opacity(self, config: GMIOOConfig) -> Float[Array, "height width"]:
        return jax.nn.sigmoid(self.logit) * self.shape(config)


class WhereStart(nn.Module):
    """From the LSTM that runs across objects to one object's own."""

    config: GMIOOConfig

    @nn.compact
    def __call__(self, across: Memory) -> Memory:
        config = self.config
        features = hidden(config, across.hidden, config.widths(1, 1))
        return lstm(config)(blank_memory(config.hidden_size), features)


class SlotHeads(nn.Module):
    """Presence, shape and colour."""

    config: GMIOOConfig

    def setup(self) -> None:
        config, size = self.config, self.config.shape_size + self.config.colour_size
        self.presence = Head(
            config, config.widths(0.5, 0.25), 3, (1.0, 0.0, 2.0) if config.narrow else None
        )
        # With a head of its own, an absent slot can match the prior at no cost to present ones.
        self.present_code = code_head(config, size)
        self.absent_code = Head(config, config.widths(1), 2 * size)
        self.shape_decoder = PatchDecoder(config, 1)
        self.colour_decoder = ColourDecoder(config)

    def __call__(
        self,
        where: Memory,
        what: Memory,
        focus: Focus,
        placed: tuple[Float[Array, "4"], Float[Array, ""]],
        noise: Float[Array, " code"],
    ) -> Slot:
        outputs = self.presence(jnp.concatenate([where.hidden, what.hidden]))
        tau, logit = jax.nn.softplus(outputs[:2]) + _SMALLEST_TAU, outputs[2]
        zeta = jax.nn.sigmoid(logit)
        belief = gaussian_from(
            zeta * self.present_code(what.hidden) + (1 - zeta) * self.absent_code(what.hidden)
        )
        patch, colour = self.decode(belief.sample(noise))
        (box, box_kl), code_kl = placed, belief.kl(Gaussian.standard()).sum()
        return Slot(where, what, focus, box, patch, colour, tau, logit, box_kl, code_kl)

    def decode(
        self, code: Float[Array, " code"]
    ) -> tuple[Float[Array, "side side"], Float[Array, " channel"]]:
        shape, colour = jnp.split(code, [self.config.shape_size])
        return jax.nn.sigmoid(self.shape_decoder(shape)[:, 0]), self.colour_decoder(colour)
