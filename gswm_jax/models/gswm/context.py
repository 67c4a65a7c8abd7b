"""The context: a code for the background."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from gswm_jax.distributions import Gaussian
from gswm_jax.layers import LSTM, MLP
from gswm_jax.models.gswm.beliefs import calm_gaussian
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.objects import Memories

Code = Float[Array, "batch context"]


class _Pictured(nn.Module):
    """What turns frames into beliefs about a code, and codes into backgrounds."""

    config: GSWMConfig
    encoder_class: type[nn.Module]
    decoder_class: type[nn.Module]

    def setup(self) -> None:
        config = self.config
        self.encoder = self.encoder_class(config)
        self.decoder = self.decoder_class(config)
        calm = calm_gaussian(config.context_size)
        start = calm if config.calm_start else None
        self.posterior = MLP(config.hidden_size, len(calm), config.dtype, start)


class Context(_Pictured):
    """The paper's, which has memories of its own and imagines how the background changes."""

    def setup(self) -> None:
        super().setup()
        config = self.config
        self.prior = MLP(config.hidden_size, 2 * config.context_size, config.dtype)
        self.posterior_lstm = LSTM(config.memory_size, config.dtype)
        self.prior_lstm = LSTM(config.memory_size, config.dtype)

    def initial(self, batch: int) -> Memories:
        return Memories(self.posterior_lstm.initial((batch,)), self.prior_lstm.initial((batch,)))

    def observe(
        self, memories: Memories, encoding: Float[Array, "batch embedding"], noise: Code
    ) -> tuple[Memories, tuple[Code, Float[Array, " batch"]]]:
        """Returns the next memories, the code and its KL."""
        inputs = jnp.concatenate([memories.posterior.hidden, encoding], axis=-1)
        posterior = Gaussian.from_outputs(self.posterior(inputs))
        code = posterior.sample(noise)
        kl = posterior.kl(self._prior(memories)).sum(axis=-1)
        return self._remember(memories, code), (code, kl)

    def imagine(self, memories: Memories) -> tuple[Memories, Code]:
        """Always takes the prior's mean."""
        code = self._prior(memories).mean
        return self._remember(memories, code), code

    def _prior(self, memories: Memories) -> Gaussian:
        return Gaussian.from_outputs(self.prior(memories.prior.hidden))

    def _remember(self, memories: Memories, code: Code) -> Memories:
        return Memories(
            self.posterior_lstm(memories.posterior, code), self.prior_lstm(memories.prior, code)
        )


class StillContext(_Pictured):
    """Reads each frame alone, and imagines that nothing changes. Its state is the last code."""

    def initial(self, batch: int) -> Code:
        return jnp.zeros((batch, self.config.context_size))

    def observe(
        self, last: Code, encoding: Float[Array, "batch embedding"], noise: Code
    ) -> tuple[Code, tuple[Code, Float[Array, " batch"]]]:
        posterior = Gaussian.from_outputs(self.posterior(encoding))
        code = posterior.sample(noise)
        return code, (code, posterior.kl(Gaussian.standard()).sum(axis=-1))

    def imagine(self, last: Code) -> tuple[Code, Code]:
        return last, last
