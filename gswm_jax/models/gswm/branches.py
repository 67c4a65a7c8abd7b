"""A prior with several branches, for futures that fork."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from gswm_jax.distributions import Gaussian
from gswm_jax.layers import MLP
from gswm_jax.models.gswm.beliefs import Belief, calm_gaussian
from gswm_jax.models.gswm.config import GSWMConfig
from gswm_jax.models.gswm.objects import Tree

Choice = Int[Array, " object"]

# A softmax leaves some weight on impossible branches, and over a long future that adds up.
_RAREST = 0.05  # as a share of the likeliest branch's weight
_FIRST_SPREAD = 0.5  # branches that began alike would learn alike


class Branches(NamedTuple):
    """A mixture of beliefs about each object's next step."""

    beliefs: Belief  # each array leads with [branch, object]
    log_weights: Float[Array, "... branch object"]

    @classmethod
    def of(cls, prior: "Belief | Branches") -> "Branches":
        """A plain belief is one branch."""
        if isinstance(prior, Branches):
            return prior
        beliefs = jax.tree.map(lambda array: array[None], prior)
        return cls(beliefs, jnp.zeros(beliefs.gaussian.mean.shape[:2]))

    def draw(self, logistic_noise: Float[Array, " object"]) -> Choice:
        """Zero noise gives the likeliest branch."""
        if len(self.log_weights) == 1:
            return jnp.zeros(len(logistic_noise), jnp.int32)
        weights, order = jax.lax.top_k(jnp.exp(self.log_weights.T), len(self.log_weights))
        ends = jnp.cumsum(jnp.where(weights < _RAREST * weights[:, :1], 0, weights), axis=1)
        uniform = jnp.tanh(jnp.abs(logistic_noise) / 2)
        rank = (ends < uniform[:, None] * ends[:, -1:]).sum(axis=1)
        return order[jnp.arange(len(order)), rank]

    def divergence_of(self, posterior: Gaussian) -> Float[Array, " object"]:
        """An upper bound on the KL, which is tight where the branches lie apart."""
        by_branch = posterior.kl(self.beliefs.gaussian).sum(axis=-1)
        return -jax.nn.logsumexp(self.log_weights - by_branch, axis=0)


def on_branch(tree: Tree, choice: Choice) -> Tree:
    """Each object's own branch, of arrays that lead with [branch, object]."""

    def pick(array: Array) -> Array:
        return array[0] if len(array) == 1 else array[choice, jnp.arange(len(choice))]

    return jax.tree.map(pick, tree)


class BranchingPrior(nn.Module):
    """A mixture of Gaussians over the state."""

    config: GSWMConfig

    @nn.compact
    def __call__(self, hidden: Float[Array, "object memory"]) -> Branches:
        config, count = self.config, self.config.branches
        start = (0.0, *calm_gaussian(config.state_size)) * count
        outputs = MLP(config.hidden_size, len(start), config.dtype, start, name="mlp")(hidden)
        outputs = outputs.reshape(len(hidden), count, -1).swapaxes(0, 1)
        spread = nn.initializers.normal(_FIRST_SPREAD)
        centres = self.param("centres", spread, (count, 1, config.state_size))
        mean, std = Gaussian.from_outputs(outputs[..., 1:])
        return Branches(Belief(Gaussian(centres + mean, std)), nn.log_softmax(outputs[..., 0], 0))
