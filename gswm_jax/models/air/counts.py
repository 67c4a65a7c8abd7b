"""The number of objects: the belief that a chain of coins gives, and its geometric prior."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def count_log_probabilities(logits: Float[Array, " slot"]) -> Float[Array, " slot+1"]:
    """Of each count from 0 to the slots: that many coins go on, and the next one stops."""
    reached = jnp.pad(jnp.cumsum(jax.nn.log_sigmoid(logits)), (1, 0))
    return reached + jnp.pad(jax.nn.log_sigmoid(-logits), (0, 1))


def count_kl(logits: Float[Array, " slot"], further_object: float) -> Float[Array, ""]:
    belief = count_log_probabilities(logits)
    prior = jax.nn.log_softmax(jnp.arange(len(belief)) * math.log(further_object))
    return (jnp.exp(belief) * (belief - prior)).sum()
