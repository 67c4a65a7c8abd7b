"""Still images beside the layers that they were taken apart into."""

import numpy as np
from jaxtyping import Bool, Float, Integer, UInt8

from gswm_jax.visualize.layers import checkerboard
from gswm_jax.visualize.palette import BACKDROP
from gswm_jax.visualize.panels import side_by_side
from gswm_jax.visualize.pixels import enlarge


def draw_stacks(
    leading: dict[str, UInt8[np.ndarray, "image tall wide 3"]],
    shapes: Float[np.ndarray, "image slot height width"],
    colours: Float[np.ndarray, "image slot 3"],
    present: Bool[np.ndarray, "image slot"],
    depth: Integer[np.ndarray, "image slot"],
    *,
    scale: int,
) -> UInt8[np.ndarray, "rows columns 3"]:
    """A row for each image: the `leading` panels, then its whole objects from front to back."""
    behind, most = checkerboard(shapes.shape[-2:]), int(present.sum(axis=1).max())
    panels = []
    for image, order in enumerate(depth.argsort(axis=1)):
        shown = order[present[image, order]]
        alphas = shapes[image, shown, ..., None]
        layers = enlarge(behind + alphas * (colours[image, shown, None, None] - behind), scale)
        panels += [*(pictures[image] for pictures in leading.values()), *layers]
        panels += [np.full((1, 1, 3), BACKDROP, np.uint8)] * (most - len(shown))
    labels = [*leading, *["front", *(f"layer {n + 1}" for n in range(1, most))][:most]]
    return side_by_side(panels, labels, columns=len(labels))
