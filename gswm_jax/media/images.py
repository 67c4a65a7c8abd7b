"""Image files as clips."""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Shaped
from PIL import Image, ImageOps, ImageSequence

from gswm_jax.errors import InputError
from gswm_jax.media.clip import Clip
from gswm_jax.media.pixels import LARGEST_SIDE, Size, check_size
from gswm_jax.media.problems import reading

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
# Some of Pillow's other formats run external programs.
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM")


def image_sequence(files: Sequence[Path], name: str) -> Clip:
    """The clip whose frames are these images, in this order."""
    size, _ = _describe(files[0])
    return Clip(
        name=name,
        source=str(files[0].parent),
        size=size,
        decode=functools.partial(_decode_sequence, files, size),
        frame_count=len(files),
        files=tuple(files),
    )


def image_file(path: Path, name: str) -> Clip:
    """The clip of one file's pages: a still, an animation or a TIFF stack."""
    size, pages = _describe(path)
    return Clip(
        name=name,
        source=str(path),
        size=size,
        decode=functools.partial(_decode_pages, path),
        frame_count=pages,
        files=(path,),
    )


def has_pages(path: Path) -> bool:
    with _open(path) as image:
        return _page_count(image) > 1


@contextlib.contextmanager
def _open(path: Path) -> Iterator[Image.Image]:
    with reading(path, "an image"):
        try:
            # Our own limit is lower, and its one line should stand alone.
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                image = Image.open(path, formats=_FORMATS)
            with image:
                check_size((image.height, image.width), str(path))
                yield image
        except Image.DecompressionBombError as error:
            raise InputError(f"{path}: the image is over {LARGEST_SIDE:,} pixels a side") from error


def _describe(path: Path) -> tuple[Size, int]:
    with _open(path) as image:
        return _pixels(image).shape[:2], _page_count(image)


def _page_count(image: Image.Image) -> int:
    # The later pictures in a camera's JPEG are previews and gain maps.
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def _decode_pages(path: Path, stride: int) -> Iterator[np.ndarray]:
    with _open(path) as image:
        for page in itertools.islice(ImageSequence.Iterator(image), 0, _page_count(image), stride):
            yield _pixels(page)


def _decode_sequence(files: Sequence[Path], size: Size, stride: int) -> Iterator[np.ndarray]:
    for path in files[::stride]:
        with _open(path) as image:
            if _page_count(image) > 1:
                raise InputError(f"{path}: one frame was expected, but it holds several")
            pixels = _pixels(image)
        if pixels.shape[:2] != size:
            raise InputError(
                f"{path}: its size is {pixels.shape[:2]}, but {files[0].name} is {size}"
            )
        yield pixels


def _pixels(image: Image.Image) -> Shaped[np.ndarray, "height width channels"]:
    upright = ImageOps.exif_transpose(image)
    if upright.mode[0] not in "IF":
        return np.array(upright.convert("RGBA" if upright.has_transparency_data else "RGB"))
    # Converting deep gray to RGB would clip it rather than scale it.
    gray = np.array(upright)[..., None]
    return gray.astype(np.uint16) if image.format == "PPM" and upright.mode == "I" else gray
