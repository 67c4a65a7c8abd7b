"""GMIOO: a generative model of any number of objects that hide one another."""

from gswm_jax.models.gmioo.config import NARROW, GMIOOConfig
from gswm_jax.models.gmioo.model import GMIOO

__all__ = ["GMIOO", "NARROW", "GMIOOConfig"]
