"""Several sampled futures in one picture."""

import numpy as np
from jaxtyping import Float, Real, Shaped, UInt8
from PIL import Image, ImageDraw

from gswm_jax.metrics.presence import is_present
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
    scale: int | None = None,
) -> UInt8[np.ndarray, "time tall wide 3"]:
    """Grows every object's path over a dimmed frame, in one colour for each sample.

    The last frame of the animation shows the paths whole.
    """
    backdrop = (0.45 * enlarge(frame, scale) + 0.55 * np.array(INK)).astype(np.uint8)
    zoom = _OVERSAMPLING * backdrop.shape[0] / frame.shape[0]
    trails = Image.fromarray(enlarge(backdrop, _OVERSAMPLING))
    limit = 2 * max(trails.size)
    centres = np.clip(boxes[..., :2] * zoom, -limit, limit)
    visible = is_present(presence) & np.isfinite(centres).all(-1)

    pictures = []
    for step in range(boxes.shape[1]):
        previous = max(step - 1, 0)
        pen = ImageDraw.Draw(trails)
        for sample, slot in np.argwhere(visible[:, step] & visible[:, previous]).tolist():
            segment = centres[sample, [previous, step], slot].ravel().tolist()
            pen.line(segment, colour_of(sample), _LINE_WIDTH * _OVERSAMPLING)
        picture = trails.copy()
        pen = ImageDraw.Draw(picture)
        for sample, slot in np.argwhere(visible[:, step]).tolist():
            centre = centres[sample, step, slot].tolist()
            pen.circle(centre, _DOT_RADIUS * _OVERSAMPLING, colour_of(sample), INK, _OVERSAMPLING)
        pictures.append(np.asarray(picture.reduce(_OVERSAMPLING)))
    return np.stack(pictures)
