"""Writes frames as GIF or mp4."""

import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from gswm_jax.errors import InputError
from gswm_jax.media.pixels import as_frame

_FASTEST_GIF = 50  # browsers slow a faster one down to 10 frames a second


def write_video(
    path: str | os.PathLike[str], frames: Iterable[ArrayLike], frame_rate: int | float = 10
) -> None:
    """Streams [H, W, C] frames to a .gif or .mp4, replacing `path` only once all are written.

    Players need even sides in an mp4, so an odd side gains a copy of its last row or column.
    """
    target = Path(path).expanduser()
    write = {".gif": _write_gif, ".mp4": _write_mp4}.get(target.suffix.lower())
    if write is None:
        raise InputError(f"{target}: the name must end in .gif or .mp4")
    if not 0.01 <= frame_rate <= 1000:
        raise InputError(f"{target}: the frame rate must be from 0.01 to 1000, not {frame_rate}")
    pictures = _same_sized(frames, target)
    first = next(pictures, None)
    if first is None:
        raise InputError(f"{target}: there are no frames to write")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
            draft = Path(scratch).resolve() / "draft"
            rate = Fraction(frame_rate).limit_denominator(1001)
            write(draft, itertools.chain([first], pictures), first.shape[:2], rate)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{target}: cannot be written ({error.strerror})") from error


def _same_sized(frames: Iterable[ArrayLike], target: Path) -> Iterator[np.ndarray]:
    size = None
    for index, frame in enumerate(frames):
        name = f"{target}, frame {index}"
        picture = as_frame(frame, name=name)
        size = size or picture.shape[:2]
        if picture.shape[:2] != size:
            raise InputError(f"{name}: the size changes from {size} to {picture.shape[:2]}")
        yield picture


def _write_mp4(
    path: Path, pictures: Iterator[np.ndarray], size: tuple[int, int], rate: Fraction
) -> None:
    import av

    padding = [(0, size[0] % 2), (0, size[1] % 2), (0, 0)]
    with av.open(str(path), "w", format="mp4", options={"movflags": "faststart"}) as container:
        # The tag names the matrix that the conversion uses; untagged, players guess by size.
        options = {"crf": "16", "preset": "veryfast", "colorspace": "smpte170m"}
        stream = container.add_stream("libx264", rate, options)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.height, stream.codec_context.width = (side + side % 2 for side in size)
        stream.codec_context.pix_fmt = "yuv420p"
        for picture in pictures:
            frame = av.VideoFrame.from_ndarray(np.pad(picture, padding, "edge"), format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _write_gif(
    path: Path, pictures: Iterator[np.ndarray], size: tuple[int, int], rate: Fraction
) -> None:
    """Pillow's own writer would hold every frame in memory, and merge repeated ones."""
    import av

    with av.open(str(path), "w", format="gif") as container:
        stream = container.add_stream("gif", min(rate, Fraction(_FASTEST_GIF)), {"gifflags": "0"})
        stream.codec_context.height, stream.codec_context.width = size
        stream.codec_context.pix_fmt = "pal8"
        for picture in pictures:
            indexed = Image.fromarray(picture).quantize(method=Image.Quantize.MEDIANCUT)
            colours = np.reshape(indexed.getpalette() or [], (-1, 3))
            argb = np.full((256, 4), 255, np.uint8)
            argb[: len(colours), 1:] = colours
            frame = av.VideoFrame.from_ndarray((np.array(indexed), argb), format="pal8")  # type: ignore[arg-type]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
