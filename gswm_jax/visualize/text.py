"""Short labels as small pictures."""

import functools

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageDraw, ImageFont

from gswm_jax.visualize.palette import Colour


@functools.lru_cache(maxsize=256)
def label_picture(
    text: str, height: int, colour: Colour, background: Colour
) -> UInt8[np.ndarray, "height width 3"]:
    """Read-only, because the same label is stamped on many frames."""
    font = ImageFont.load_default(size=round(0.8 * height))
    picture = Image.new("RGB", (round(font.getlength(text)) + 6, height), background)
    ImageDraw.Draw(picture).text((3, height / 2), text, colour, font, anchor="lm")
    return np.asarray(picture)
