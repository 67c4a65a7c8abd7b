"""AIR: attends to one object at a time, and adds their patches to the background."""

from gswm_jax.models.air.config import NARROW, AIRConfig
from gswm_jax.models.air.model import AIR

__all__ = ["AIR", "NARROW", "AIRConfig"]
