"""Arrays in, numbers out. NumPy throughout; a score that is undefined is NaN."""

from gswm_jax.metrics.frames import mean_squared_error, psnr, ssim
from gswm_jax.metrics.futures import (
    agents_in_corridor,
    distance_travelled,
    nearest_mode,
    parting_at_junctions,
    sample_spread,
)
from gswm_jax.metrics.layers import (
    LayerMatch,
    count_confusion,
    log_likelihood,
    match_layers,
    order_weights,
    sole_owners,
)
from gswm_jax.metrics.prediction import PositionErrors, baseline_errors, position_errors
from gswm_jax.metrics.segmentation import foreground_ami, foreground_ari, label_by_id
from gswm_jax.metrics.step_means import StepMeans, ratio
from gswm_jax.metrics.tracking import TrackingErrors, tracking_errors
from gswm_jax.presence import is_present

__all__ = [
    "LayerMatch",
    "PositionErrors",
    "StepMeans",
    "TrackingErrors",
    "agents_in_corridor",
    "baseline_errors",
    "count_confusion",
    "distance_travelled",
    "foreground_ami",
    "foreground_ari",
    "is_present",
    "label_by_id",
    "log_likelihood",
    "match_layers",
    "mean_squared_error",
    "nearest_mode",
    "order_weights",
    "parting_at_junctions",
    "position_errors",
    "psnr",
    "ratio",
    "sample_spread",
    "sole_owners",
    "ssim",
    "tracking_errors",
]
