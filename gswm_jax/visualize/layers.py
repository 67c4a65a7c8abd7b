"""A scene taken apart."""

import numpy as np
from jaxtyping import Float, Integer, UInt8

from gswm_jax.visualize.palette import INK, colour_of
from gswm_jax.visualize.panels import side_by_side
from gswm_jax.visualize.pixels import enlarge

_CHECKER_SIDE = 4
_FAINTEST_SHOWN = 0.1


def checkerboard(size: tuple[int, ...]) -> Float[np.ndarray, "height width 1"]:
    row, column = np.indices(size) // _CHECKER_SIDE
    return np.where((row + column) % 2, 0.42, 0.5)[..., None]


def draw_layers(
    background: Float[np.ndarray, "*time height width 3"],
    layers: Float[np.ndarray, "*time slot height width 4"],
    *,
    scale: int | None = None,
    columns: int = 6,
) -> UInt8[np.ndarray, "*time tall wide 3"]:
    """Shows the background, then each slot that is ever visible, on a checkerboard.

    A layer is premultiplied colour, then alpha.
    """
    behind = checkerboard(background.shape[-3:-1])
    panels, labels = [enlarge(background, scale)], ["background"]
    for slot, layer in enumerate(np.moveaxis(layers, -4, 0)):
        colour, alpha = layer[..., :3], layer[..., 3:]
        if alpha.max() >= _FAINTEST_SHOWN:
            panels.append(enlarge(colour + (1 - alpha) * behind, scale))
            labels.append(f"slot {slot}")
    return side_by_side(panels, labels, columns=columns)


def draw_segmentation(
    segmentation: Integer[np.ndarray, "*batch height width"], *, scale: int | None = None
) -> UInt8[np.ndarray, "*batch tall wide 3"]:
    """Label 0 is dark, and label n takes the colour of id n - 1."""
    colours = [INK, *map(colour_of, range(int(segmentation.max())))]
    return enlarge(np.array(colours, np.uint8)[segmentation], scale)
