"""Using a trained model: loading it, tracking, imagining, editing, and saving what comes out."""

from gswm_jax.trained.loading import load, shipped_models
from gswm_jax.trained.snapshots import Snapshot
from gswm_jax.trained.still_model import StillModel
from gswm_jax.trained.still_scenes import StillScene
from gswm_jax.trained.streams import Stream
from gswm_jax.trained.tracks import Tracks
from gswm_jax.trained.video_model import VideoModel

__all__ = [
    "Snapshot",
    "StillModel",
    "StillScene",
    "Stream",
    "Tracks",
    "VideoModel",
    "load",
    "shipped_models",
]
