"""Results as moving pictures: the input beside the model's view of it, with boxes on both."""

import base64
import html
import itertools
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import jax
import numpy as np
from jaxtyping import UInt8

from gswm_jax import media, visualize
from gswm_jax.media.pixels import Size
from gswm_jax.trained.snapshots import Snapshot

Pictures = Iterator[UInt8[np.ndarray, "height width 3"]]

_SMALLEST_SIDE, _LARGEST_SIDE = 256, 512
_STEPS_RENDERED_AT_ONCE = 32


def animate(
    snapshots: Snapshot,
    render: Callable[[Snapshot], np.ndarray],
    clips: Sequence[media.Clip],
    input_size: Size,
    stride: int,
) -> Pictures:
    """Yields a sheet for each step. With no clips, the steps are imagined."""
    batch_shape = snapshots.frame_number.shape[:-1]
    side = np.clip(
        max(input_size), _SMALLEST_SIDE, _SMALLEST_SIDE if batch_shape else _LARGEST_SIDE
    )
    height, width = (max(1, round(length * side / max(input_size))) for length in input_size)

    def boxed(frames: Iterable[np.ndarray], of: Snapshot) -> Pictures:
        for frame, *objects in zip(frames, of.boxes, of.presence, of.ids, strict=False):
            picture = media.as_frame(visualize.enlarge(frame), (height, width))
            yield visualize.draw_boxes(picture, *objects, frame_size=input_size, scale=1)

    panels, labels = [], []
    for number, index in enumerate(np.ndindex(batch_shape)):
        example, place = _part(snapshots, index), f" {list(index)}" if index else ""
        if clips:
            frames = clips[number].frames(min(input_size, (height, width)), stride)
            skipped = int(example.frame_number[0]) // stride
            panels.append(boxed(itertools.islice(frames, skipped, None), example))
            labels.append(f"input{place}")
        panels.append(boxed(_rendered(example, render), example))
        labels.append(f"reconstruction{place}" if clips else f"imagined{place}")
    columns = 2 * math.ceil(math.sqrt(len(panels) / 2))
    for pictures in zip(*panels, strict=True):
        yield visualize.side_by_side(pictures, labels, columns=columns)


def as_html(pictures: Pictures, frame_rate: float, caption: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        media.write_video(Path(folder) / "view.gif", pictures, frame_rate)
        gif = base64.b64encode((Path(folder) / "view.gif").read_bytes()).decode()
    text = html.escape(caption)
    return f'<img src="data:image/gif;base64,{gif}" alt="{text}"><p>{text}</p>'


def _part(snapshots: Snapshot, index: tuple[int, ...] | slice) -> Snapshot:
    return jax.tree.map(lambda array: array[index], snapshots)


def _rendered(example: Snapshot, render: Callable[[Snapshot], np.ndarray]) -> Iterator[np.ndarray]:
    for first in range(0, len(example.frame_number), _STEPS_RENDERED_AT_ONCE):
        yield from render(_part(example, slice(first, first + _STEPS_RENDERED_AT_ONCE)))
