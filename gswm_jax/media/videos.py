"""Video files as clips."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from gswm_jax.errors import InputError
from gswm_jax.media.clip import Clip
from gswm_jax.media.pixels import check_size
from gswm_jax.media.problems import reading

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".gif")
# FFmpeg goes by content, so a playlist called clip.mp4 could otherwise open any file or address.
_SELF_CONTAINED = {"format_whitelist": "mov,matroska,avi,gif", "protocol_whitelist": "none"}
_GIF_ENDING = b"\x00;"


def video_file(path: Path, name: str) -> Clip:
    with _open(path) as (container, stream):
        # Only a decoded frame tells the rotation.
        first = next(_checked_frames(path, container, stream))
        turns = _turns(first)
        rate = stream.average_rate or stream.guessed_rate
        return Clip(
            name=name,
            source=str(path),
            size=_pixels(first, turns).shape[:2],
            decode=functools.partial(_decode, path, turns),
            frame_rate=float(rate) if rate else None,
            frame_count=stream.frames or None,
            files=(path,),
        )


@contextlib.contextmanager
def _open(path: Path) -> Iterator[tuple[Any, Any]]:
    import av

    with (
        reading(path, "a video"),
        path.open("rb") as file,
        av.open(file, "r", container_options=_SELF_CONTAINED) as container,
    ):
        stream: Any = container.streams.best("video")
        if stream is None:
            raise InputError(f"{path}: the file has no video stream")
        if (codec := stream.codec_context) and codec.width:
            check_size((codec.height, codec.width), str(path))
        if container.format.name == "gif":
            _check_gif_ending(path)
        yield container, stream


def _check_gif_ending(path: Path) -> None:
    """A GIF states no length, so only its closing bytes show that it is whole."""
    with path.open("rb") as file:
        file.seek(-min(path.stat().st_size, 1024), os.SEEK_END)
        if not file.read().rstrip(b"\x00\r\n ").endswith(_GIF_ENDING):
            raise InputError(f"{path}: truncated; the GIF's ending is missing")


def _decode(path: Path, turns: list[Image.Transpose], stride: int) -> Iterator[np.ndarray]:
    with _open(path) as (container, stream):
        for index, frame in enumerate(_checked_frames(path, container, stream)):
            if index % stride == 0:
                yield _pixels(frame, turns)


def _checked_frames(path: Path, container: Any, stream: Any) -> Iterator[Any]:
    """Decodes, and raises where FFmpeg would take a cut-off file for a shorter one."""
    decoder = _decoder(stream)
    count, previous_time, longest_gap, reached, lead_in = 0, None, 0.0, 0.0, 0.0
    for packet in container.demux():  # sound too, which may outlast the picture
        if packet.pts is not None:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not stream:  # Matroska's length includes a sound encoder's delay
                lead_in = max(lead_in, -float(packet.pts * packet.time_base))
        if packet.is_corrupt:
            raise InputError(f"{path}: truncated or damaged after {count} frames")
        for frame in decoder.decode(packet) if packet.stream is stream else ():
            if frame.is_corrupt:
                raise InputError(f"{path}: truncated or damaged after {count} frames")
            if frame.time is not None and previous_time is not None:
                longest_gap = max(longest_gap, frame.time - previous_time)
            count, previous_time = count + 1, frame.time
            yield frame
    if count == 0:
        raise InputError(f"{path}: truncated or empty; it has no frames")
    stated = _stated_seconds(container, stream)
    # The last frame's duration is not always stored, so allow for it.
    if stated - reached - lead_in > 1.5 * (longest_gap or 1 / float(stream.guessed_rate or 1)):
        raise InputError(f"{path}: truncated; it ends at {reached:.2f} of {stated:.2f} seconds")


def _decoder(stream: Any) -> Any:
    import av

    decoder = stream.codec_context
    if "1" in (stream.metadata.get("alpha_mode"), stream.metadata.get("ALPHA_MODE")):
        # FFmpeg's own VP8 and VP9 decoders drop WebM's alpha.
        name = {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(decoder.name)
        decoder = av.CodecContext.create(name, "r") if name else decoder
    decoder.thread_type = "AUTO"
    return decoder


def _stated_seconds(container: Any, stream: Any) -> float:
    if container.format.name == "avi":  # FFmpeg shortens an AVI's duration to match the file
        return float(stream.frames * stream.time_base)
    return (container.duration or 0) / 1e6


def _turns(frame: Any) -> list[Image.Transpose]:
    """What shows a frame upright. The display matrix may mirror as well as rotate."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    (x_to_x, x_to_y, _), (y_to_x, y_to_y, _), _ = np.frombuffer(matrix, np.int32).reshape(3, 3)
    swaps = abs(x_to_y) > abs(x_to_x)
    needed = {
        Image.Transpose.TRANSPOSE: swaps,
        Image.Transpose.FLIP_LEFT_RIGHT: (y_to_x if swaps else x_to_x) < 0,
        Image.Transpose.FLIP_TOP_BOTTOM: (x_to_y if swaps else y_to_y) < 0,
    }
    return [turn for turn, is_needed in needed.items() if is_needed]


def _pixels(frame: Any, turns: list[Image.Transpose]) -> UInt8[np.ndarray, "height width channels"]:
    has_alpha = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
    pixels = frame.to_ndarray(format="rgba" if has_alpha else "rgb24")
    if not turns:
        return pixels
    return np.array(functools.reduce(Image.Image.transpose, turns, Image.fromarray(pixels)))
