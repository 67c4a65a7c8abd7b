"""Discovery: each cell of a grid proposes one new object."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from gswm_jax import geometry
from gswm_jax.convolutions import activate_and_normalise
from gswm_jax.distributions import Gaussian, bernoulli_kl, relaxed_bernoulli
from gswm_jax.layers import MLP, Dense, celu
from gswm_jax.models.gswm.beliefs import Belief, KLs, attribute_kls, calm_gaussian, no_kls
from gswm_jax.models.gswm.colours import alike
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.noise import ObjectNoise
from gswm_jax.models.gswm.objects import Objects, split_attributes
from gswm_jax.presence import is_present

_UNLIKE_OVERLAP = 0.8  # above this, even a candidate of another colour is taken for a duplicate


class _GridHead(nn.Module):
    """An MLP on each cell, with norms that span the grid."""

    config: GSWMConfig
    calm: tuple[float, ...]

    @nn.compact
    def __call__(self, x: Float[Array, "cell features"]) -> Float[Array, "cell outputs"]:
        config = self.config
        for index in range(2):
            x = Dense(config.hidden_size, config.dtype, name=f"layer{index}")(x)
            if config.discovery_norm:
                x = activate_and_normalise(x[None, None], f"norm{index}")[0, 0]
            else:
                x = celu(x)
        start = self.calm if config.calm_start else None
        output = Dense(len(self.calm), config.dtype, start=start, name="layer2")
        return output(x).astype(jnp.float32)


class Discovery(nn.Module):
    config: GSWMConfig

    def setup(self) -> None:
        config = self.config
        self.conditioning = MLP(config.hidden_size, config.embedding_size, config.dtype)
        calm = [0.0, *calm_gaussian(config.attribute_size)]
        with jax.ensure_compile_time_eval():
            calm[2:4] = config.size_logits(config.size_prior.start).tolist()
        self.attribute_head = _GridHead(config, tuple(calm))
        self.state_head = _GridHead(config, calm_gaussian(config.state_size))

    def __call__(
        self,
        features: Float[Array, "cell embedding"],
        propagated: Objects | None,
        noise: ObjectNoise,
        frame: Int[Array, ""],
        step: Int[Array, ""],
        colours_of: Callable[[Objects], Array] | None = None,
    ) -> tuple[Objects, KLs]:
        """Returns a candidate for each cell. `step` is the training step, for the size prior."""
        config = self.config
        nearby = jnp.zeros(features.shape) if propagated is None else self._nearby(propagated)
        inputs = jnp.concatenate([features, nearby], axis=-1)

        posterior, logit = Belief.over_attributes(self.attribute_head(inputs))
        assert logit is not None
        presence = relaxed_bernoulli(logit, noise.presence)
        depth, raw_where, what = split_attributes(posterior.sample(noise.attributes))
        where = self._boxes(raw_where)
        kls = no_kls() | attribute_kls(posterior, self._prior(step), presence)
        kls["presence"] = bernoulli_kl(logit, config.presence_prior).sum()

        state = noise.state
        if config.state_size:
            state_posterior = Gaussian.from_outputs(self.state_head(inputs))
            state = state_posterior.sample(noise.state)
            kls["state"] = state_posterior.kl(Gaussian.standard()).sum()

        cells = Objects.absent(config, config.cells)
        candidates = cells.replace(
            presence=presence,
            depth=depth,
            where=where,
            what=what,
            state=state,
            id=frame * config.cells + cells.slot,
        )
        redundant = self._redundant(candidates, propagated, colours_of)
        return candidates.replace(presence=jnp.where(redundant, 0, presence)), kls

    def propose(
        self, features: Float[Array, "cell embedding"]
    ) -> tuple[Float[Array, " cell"], Float[Array, "cell 4"]]:
        """Each cell's presence logit and mean box, where no object is known yet."""
        inputs = jnp.concatenate([features, jnp.zeros(features.shape)], axis=-1)
        posterior, logit = Belief.over_attributes(self.attribute_head(inputs))
        assert logit is not None
        return logit, self._boxes(split_attributes(posterior.mean)[1])

    def _nearby(self, propagated: Objects) -> Float[Array, "cell embedding"]:
        """Tells each cell which objects near it are already known."""
        offset = geometry.cell_centres(self.config.grid)[:, None] - propagated.position
        kernel = Gaussian(jnp.zeros(()), jnp.asarray(self.config.conditioning_std))
        weights = jnp.exp(kernel.log_density(offset).sum(axis=-1)) * propagated.presence
        return weights @ self.conditioning(propagated.vector())

    def _boxes(self, raw: Float[Array, "cell 4"]) -> Float[Array, "cell 4"]:
        grid = self.config.grid
        position = geometry.cell_centres(grid) + 2 / jnp.array(grid[::-1]) * jnp.tanh(raw[:, 2:])
        return jnp.concatenate([nn.sigmoid(raw[:, :2]), position], axis=-1)

    def _prior(self, step: Int[Array, ""]) -> Gaussian:
        config = self.config
        size_mean = config.size_logits(config.size_prior(step))
        return Gaussian(
            jnp.zeros(config.attribute_size).at[1:3].set(size_mean),
            jnp.ones(config.attribute_size).at[1:3].set(config.size_prior_std),
        )

    def _redundant(
        self,
        candidates: Objects,
        propagated: Objects | None,
        colours_of: Callable[[Objects], Array] | None,
    ) -> Bool[Array, " cell"]:
        config, presence = self.config, candidates.presence

        def duplicates(others: Objects, most_overlap: float) -> Bool[Array, "cell other"]:
            overlap = geometry.overlap(candidates.where, others.where)
            if colours_of is None:
                return overlap > most_overlap
            is_alike = alike(config, colours_of(candidates), colours_of(others))
            return (overlap > most_overlap) & (is_alike | (overlap > _UNLIKE_OVERLAP))

        redundant = jnp.zeros(config.cells, bool)
        if propagated is not None:
            overlaps = duplicates(propagated, config.rejection_overlap)
            redundant = (overlaps & is_present(propagated.presence)).any(axis=-1)
        if config.duplicate_overlap < 1:
            # Sure candidates tie at a presence of exactly 1; the earlier cell then wins.
            earlier = jnp.tri(config.cells, k=-1, dtype=bool)
            stronger = jnp.where(
                earlier, presence >= presence[:, None], presence > presence[:, None]
            )
            overlaps = duplicates(candidates, config.duplicate_overlap)
            redundant |= (overlaps & stronger & ~redundant).any(axis=-1)
        return redundant
