"""Arrays in, numbers out. NumPy throughout; a score that is undefined is NaN."""

from gswm_jax.metrics.frames import mean_squared_error, psnr, ssim
from gswm_jax.metrics.futures import (
    agents_in_corridor,
    distance_travelled,
    nearest_mode,
    sample_spread,
)
from gswm_jax.metrics.prediction import PositionErrors, baseline_errors, position_errors
from gswm_jax.metrics.presence import is_present
from gswm_jax.metrics.segmentation import foreground_ari, label_by_id
from gswm_jax.metrics.step_means import StepMeans, ratio
from gswm_jax.metrics.tracking import TrackingErrors, tracking_errors

__all__ = [
    "PositionErrors",
    "StepMeans",
    "TrackingErrors",
    "agents_in_corridor",
    "baseline_errors",
    "distance_travelled",
    "foreground_ari",
    "is_present",
    "label_by_id",
    "mean_squared_error",
    "nearest_mode",
    "position_errors",
    "psnr",
    "ratio",
    "sample_spread",
    "ssim",
    "tracking_errors",
]
