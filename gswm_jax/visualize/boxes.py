"""Boxes on frames, coloured by id."""

import numpy as np
from jaxtyping import Float, Integer, Real, Shaped, UInt8

from gswm_jax.errors import InputError
from gswm_jax.presence import is_present
from gswm_jax.visualize.palette import INK, Colour, colour_of
from gswm_jax.visualize.pixels import enlarge
from gswm_jax.visualize.text import label_picture

_LINE_WIDTH = 2.0
_CORNER_RADIUS = 4.0
_TAG_HEIGHT = 13


def draw_boxes(
    frames: Real[np.ndarray, "*batch height width 3"],
    boxes: Float[np.ndarray, "*batch slot 4"],
    presence: Shaped[np.ndarray, "*batch slot"],
    ids: Integer[np.ndarray, "*batch slot"],
    *,
    frame_size: tuple[int, int] | None = None,
    scale: int | None = None,
    show_ids: bool = True,
) -> UInt8[np.ndarray, "*batch tall wide 3"]:
    """Enlarges the frames and outlines each present object.

    Boxes are centre x, centre y, width, height in the frames' pixels. If they were measured in
    frames of another size, give its height and width as `frame_size`.
    """
    if frames.shape[:-3] != boxes.shape[:-2]:
        raise InputError(f"boxes of shape {boxes.shape} do not fit frames of shape {frames.shape}")
    pictures = enlarge(frames, scale)
    zoom = np.divide(pictures.shape[-3:-1], frame_size or frames.shape[-3:-1])
    boxes = boxes * np.tile(zoom[::-1], 2)
    for index in np.argwhere(is_present(presence) & np.isfinite(boxes).all(-1)):
        picture, box, identity = pictures[*index[:-1]], boxes[*index], int(ids[*index])
        if _outline(picture, box, colour_of(identity)) and show_ids:
            _tag(picture, box, identity)
    return pictures


def _outline(
    picture: UInt8[np.ndarray, "height width 3"], box: Float[np.ndarray, "4"], colour: Colour
) -> bool:
    """Draws at sub-pixel positions, so slow objects glide. False if the box is out of sight."""
    centre, half = box[:2], np.abs(box[2:]) / 2
    reach = half + _LINE_WIDTH + 1
    (left, top), (right, bottom) = np.clip(
        [centre - reach, centre + reach + 1], 0, picture.shape[1::-1]
    ).astype(int)
    if left == right or top == bottom:
        return False
    radius = min(_CORNER_RADIUS, *half)
    x = np.abs(np.arange(left, right) + 0.5 - centre[0]) - half[0] + radius
    y = np.abs(np.arange(top, bottom)[:, None] + 0.5 - centre[1]) - half[1] + radius
    outside = np.sqrt(np.maximum(x, 0) ** 2 + np.maximum(y, 0) ** 2)
    from_line = np.abs(outside + np.minimum(np.maximum(x, y), 0) - radius) - _LINE_WIDTH / 2

    near = from_line < 1.5
    window, from_line = picture[top:bottom, left:right], from_line[near][:, None]
    pixels = window[near].astype(float)
    # A dark rim keeps the line visible on a background of its own colour.
    pixels += (INK - pixels) * 0.5 * np.clip(1.5 - from_line, 0, 1)
    pixels += (colour - pixels) * np.clip(0.5 - from_line, 0, 1)
    window[near] = np.rint(pixels)
    return True


def _tag(
    picture: UInt8[np.ndarray, "height width 3"], box: Float[np.ndarray, "4"], identity: int
) -> None:
    tag = label_picture(str(identity), _TAG_HEIGHT, INK, colour_of(identity))
    tag = tag[: picture.shape[0], : picture.shape[1]]
    corner = box[1::-1] - box[:1:-1] / 2 - _LINE_WIDTH / 2
    room = np.subtract(picture.shape[:2], tag.shape[:2])
    top, left = np.clip(np.rint(corner), 0, room).astype(int)
    picture[top : top + tag.shape[0], left : left + tag.shape[1]] = tag
