"""Neural expectation maximisation, in its recurrent form: components compete for the pixels."""

from gswm_jax.models.nem.config import NARROW, NEMConfig
from gswm_jax.models.nem.model import NEM

__all__ = ["NARROW", "NEM", "NEMConfig"]
