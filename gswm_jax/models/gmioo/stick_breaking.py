"""The prior on presence: slot k is on with the product of the first k Beta(alpha, 1) sticks."""

import math

import jax
import jax.numpy as jnp
from jax.scipy.special import digamma, gammaln
from jaxtyping import Array, Bool, Float, Key


def stick_kl(tau: Float[Array, "slot 2"], alpha: float) -> Float[Array, " slot"]:
    """From Beta(tau) to Beta(alpha, 1)."""
    first, second, both = tau[:, 0], tau[:, 1], tau.sum(axis=1)
    normaliser = gammaln(both) - gammaln(first) - gammaln(second) - math.log(alpha)
    return (
        normaliser
        + (first - alpha) * (digamma(first) - digamma(both))
        + (second - 1) * (digamma(second) - digamma(both))
    )


def presence_kl(tau: Float[Array, "slot 2"], logit: Float[Array, " slot"]) -> Float[Array, " slot"]:
    """An upper bound on each presence's KL, expected over the sticks."""
    log_kept, log_broken = (digamma(tau) - digamma(tau.sum(axis=1, keepdims=True))).T
    log_on = jnp.cumsum(log_kept)
    # A slot is off because one of its sticks is the first to break. With the best multinomial over
    # which one, the supplement's four sums are this log-sum-exp.
    breaks_first = log_broken + jnp.concatenate([jnp.zeros(1), log_on[:-1]])
    earlier = jnp.tri(len(logit), dtype=bool)
    log_off = jax.nn.logsumexp(jnp.where(earlier, breaks_first, -jnp.inf), axis=1)
    on = jax.nn.sigmoid(logit) * (jax.nn.log_sigmoid(logit) - log_on)
    return on + jax.nn.sigmoid(-logit) * (jax.nn.log_sigmoid(-logit) - log_off)


def draw_presence(key: Key[Array, ""], slots: int, alpha: float) -> Bool[Array, " slot"]:
    sticks, coins = jnp.log(jax.random.uniform(key, (2, slots)))
    return coins < jnp.cumsum(sticks / alpha)
