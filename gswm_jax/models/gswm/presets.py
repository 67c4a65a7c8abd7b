"""The models of the eleven published experiments, and the narrow model that learns in minutes."""

import dataclasses

from gswm_jax.errors import choose
from gswm_jax.models.gswm.config import GSWMConfig, Ramp

_BALLS = GSWMConfig()
_SINGLE_BALL = GSWMConfig(slots=3, proposal_margin=(0.2, 0.4))
_MAZE = GSWMConfig(
    grid=(8, 8),
    slots=16,
    background=True,
    what_size=16,
    context_size=16,
    size_prior=Ramp.constant(-1.75),
    proposal_margin=(0.1, 0.3),
    size_step=0.2,
    position_step=0.5,
    sigma=Ramp(0.1, 1.0, (60_000, 70_000)),
    auxiliary_presence=False,
)

PRESETS = {
    "balls_interaction": _BALLS,
    "balls_occlusion": _BALLS,
    "balls_two_layer": _BALLS,
    "balls_two_layer_dense": GSWMConfig(grid=(8, 8), slots=24, size_prior=Ramp.constant(-1.75)),
    "single_ball": _SINGLE_BALL,
    "single_ball_deter": dataclasses.replace(_SINGLE_BALL, state_size=0),
    "maze": _MAZE,
    "maze_no_aoe": dataclasses.replace(_MAZE, environment="whole"),
    "maze_no_mu": dataclasses.replace(_MAZE, state_size=0, size_step=0.1, auxiliary_presence=True),
    "maze_no_sa": dataclasses.replace(_MAZE, environment="none"),
    "obj3d": GSWMConfig(
        background=True,
        size_prior=Ramp(-1.5, -1.75, (0, 10_000)),
        proposal_margin=(0.1, 0.3),
        size_step=0.3,
        position_step=0.6,
        sigma=Ramp.constant(0.1),
    ),
}

NARROW = GSWMConfig(
    slots=5,
    environment="none",
    state_size=16,
    what_size=8,
    context_size=16,
    memory_size=64,
    hidden_size=96,
    embedding_size=64,
    image_encoder="PatchEncoder",
    glimpse_encoder="DenseEncoder",
    decoder="DenseGlimpseDecoder",
    background_encoder="DenseEncoder",
    background_decoder="DenseBackgroundDecoder",
    size_step=0.02,
    position_step=0.3,
    # Short clips do not stop these from drifting, which over a long one fades objects away.
    depth_step=0.0,
    what_step=0.0,
    proposal_margin=(0.1, 0.2),
    rejection_overlap=0.3,
    size_prior=Ramp.constant(-1.1),
    size_prior_std=0.05,
    duplicate_overlap=0.3,
    discovery_norm=False,
    motion_features=True,
    calm_start=True,
)


def preset(name: str) -> GSWMConfig:
    """The model of a published experiment."""
    return choose(PRESETS, name, "preset")
