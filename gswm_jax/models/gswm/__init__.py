"""G-SWM: a world model that finds, tracks and imagines objects."""

from gswm_jax.models.gswm.config import GSWMConfig, Ramp
from gswm_jax.models.gswm.model import GSWM
from gswm_jax.models.gswm.noise import Noise, ObjectNoise, draw_noise, zero_noise
from gswm_jax.models.gswm.objects import Actors, Objects, Scene, State
from gswm_jax.models.gswm.presets import NARROW, PRESETS, preset
from gswm_jax.models.gswm.sequences import imagine, initial_state, observe, render

__all__ = [
    "GSWM",
    "NARROW",
    "PRESETS",
    "Actors",
    "GSWMConfig",
    "Noise",
    "ObjectNoise",
    "Objects",
    "Ramp",
    "Scene",
    "State",
    "draw_noise",
    "imagine",
    "initial_state",
    "observe",
    "preset",
    "render",
    "zero_noise",
]
