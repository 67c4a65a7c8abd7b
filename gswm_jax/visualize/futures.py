"""Several sampled futures in one picture."""

import numpy as np
from jaxtyping import Float, Real, Shaped, UInt8
from PIL import Image, ImageDraw

from gswm_jax.presence import is_present
from gswm_jax.visualize.palette import INK, colour_of
from gswm_jax.visualize.pixels import enlarge

_DOT_RADIUS = 5
_LINE_WIDTH = 2
# Pillow draws without antialiasing, so paths are drawn larger and then reduced.
_OVERSAMPLING = 2


def draw_futures(
    frame: Real[np.ndarray, "height width 3"],
    boxes: Float[np.ndarray, "samples time slot 4"],
    presence: Shaped[np.ndarray, "samples time slot"],
    *,
    trail: int = 15,
    scale: int | None = None,
) -> UInt8[np.ndarray, "time tall wide 3"]:
    """Moves a dot for every object over a dimmed frame, in one colour for each sample.

    Each dot draws its last `trail` steps behind it; whole paths soon hide one another.
    """
    dimmed = (0.45 * enlarge(frame, scale) + 0.55 * np.array(INK)).astype(np.uint8)
    backdrop = Image.fromarray(enlarge(dimmed, _OVERSAMPLING))
    limit = 2 * max(backdrop.size)
    centres = np.clip(boxes[..., :2] * backdrop.height / frame.shape[0], -limit, limit)
    visible = is_present(presence) & np.isfinite(centres).all(-1)

    pictures = []
    for step in range(boxes.shape[1]):
        picture = backdrop.copy()
        pen = ImageDraw.Draw(picture)
        objects = np.argwhere(visible[:, step]).tolist()
        for sample, slot in objects:
            last_absent = np.flatnonzero(~visible[sample, :step, slot]).max(initial=-1)
            path = centres[sample, max(last_absent + 1, step - trail) : step + 1, slot]
            pen.line(path.ravel().tolist(), colour_of(sample), _LINE_WIDTH * _OVERSAMPLING)
        for sample, slot in objects:
            centre = centres[sample, step, slot].tolist()
            pen.circle(centre, _DOT_RADIUS * _OVERSAMPLING, colour_of(sample), INK, _OVERSAMPLING)
        pictures.append(np.asarray(picture.reduce(_OVERSAMPLING)))
    return np.stack(pictures)
