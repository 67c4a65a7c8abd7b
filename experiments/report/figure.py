"""A titled picture, and its form inside the page."""

import base64
import dataclasses
import io
import tempfile
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from gswm_jax import media


@dataclasses.dataclass(frozen=True)
class Figure:
    """An animation if `picture` has a time axis, otherwise a still."""

    title: str
    picture: UInt8[np.ndarray, "*time height width 3"]
    caption: str = ""

    def as_data_url(self) -> str:
        if self.picture.ndim == 3:
            png = io.BytesIO()
            Image.fromarray(self.picture).save(png, "PNG")
            return data_url("image/png", png.getvalue())
        # An mp4 is far smaller than a GIF, and the reader can pause and seek in it.
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "figure.mp4"
            media.write_video(path, self.picture)
            return data_url("video/mp4", path.read_bytes())


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
