"""Arrays in, uint8 pictures or animations out. `gswm_jax.media` writes them to files."""

from gswm_jax.visualize.boxes import draw_boxes
from gswm_jax.visualize.futures import draw_futures
from gswm_jax.visualize.layers import draw_layers, draw_segmentation
from gswm_jax.visualize.panels import side_by_side
from gswm_jax.visualize.pixels import enlarge, scale_to_fit
from gswm_jax.visualize.plots import Curve, plot_curves
from gswm_jax.visualize.stacks import draw_stacks

__all__ = [
    "Curve",
    "draw_boxes",
    "draw_futures",
    "draw_layers",
    "draw_segmentation",
    "draw_stacks",
    "enlarge",
    "plot_curves",
    "scale_to_fit",
    "side_by_side",
]
