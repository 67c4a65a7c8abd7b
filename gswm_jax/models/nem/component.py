"""The network that all components share: N-EM's learned M-step."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.geometry import Picture, from_planar, paste, to_planar
from gswm_jax.layers import Dense
from gswm_jax.models.nem.config import NEMConfig
from gswm_jax.stills.attention import FocusedEncoder, overview
from gswm_jax.stills.convolution import QUIET, Conv, frugally
from gswm_jax.stills.focus import contrast, find_focus, likeness
from gswm_jax.stills.networks import FlatPatchDecoder, convolution, hidden

State = Float[Array, " state"]

_FEATURES = (32, 64, 128)
_KERNEL = 4


class Component(nn.Module):
    """Revises one component's pixel means from its errors on the pixels that it holds."""

    config: NEMConfig

    @nn.compact
    def __call__(
        self,
        state: State,
        means: Picture,
        share: Float[Array, "height width"],
        image: Picture,
        background: Float[Array, " channel"],
    ) -> tuple[State, Picture]:
        config = self.config
        if not config.narrow:
            state, output = self._recur(state, self._encode(share[:, None] * (image - means)))
            return state, self._decode(output)
        # The window goes to what the component holds most of, and its means are drawn only there.
        focus = find_focus(config, image, share * contrast(image, background[None, :, None]))
        held = [share * contrast(image, means), share * likeness(image, focus.colour)]
        planes = overview(config, jax.lax.stop_gradient(jnp.stack(held, axis=1)), focus)
        state, output = self._recur(state, FocusedEncoder(config)(planes, focus))
        patch = FlatPatchDecoder(config)(output)
        return state, background[:, None] + paste(patch, focus.window(config), config.frame_size)

    @frugally
    def _encode(self, errors: Picture) -> Float[Array, " feature"]:
        config, x = self.config, from_planar(errors)
        if config.whiten:
            x = jax.nn.standardize(x, axis=(0, 1, 2))
        for features in _FEATURES:
            x = convolution(config, x, features, _KERNEL, 2, nn.elu)
        return hidden(config, x.ravel(), [config.hidden_size], nn.elu)

    def _recur(self, state: State, features: Float[Array, " feature"]) -> tuple[State, State]:
        drive = Dense(len(state), self.config.dtype)(jnp.concatenate([features, state]))
        state = jax.nn.sigmoid(drive.astype(jnp.float32))
        return state, nn.LayerNorm(epsilon=1e-5)(state)

    @frugally
    def _decode(self, output: State) -> Picture:
        config, (height, width) = self.config, self.config.frame_size
        grid = (math.ceil(height / 8), math.ceil(width / 8), _FEATURES[-1])
        x = hidden(config, output, [config.hidden_size, math.prod(grid)]).reshape(grid)
        for features in _FEATURES[-2::-1]:
            x = convolution(config, x, features, _KERNEL, zoom=2)
        x = Conv(config.channels, _KERNEL, dtype=config.dtype, gain=QUIET, zoom=2)(x)
        return to_planar(x[:height, :width])
