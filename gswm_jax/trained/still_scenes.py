"""The result of taking images apart."""

import csv
import dataclasses
import io
import math
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image

from gswm_jax import visualize
from gswm_jax.errors import InputError
from gswm_jax.trained.writing import PathLike, as_path, drafting

FORMATS = ("csv", "npz", "png")
FORMAT_VERSION = 1
MAX_DRAWN_IMAGES = 64

_SHOWN_IMAGES = 8
_PANEL_SIDE = 96
_COLUMNS = (
    "image",
    "slot",
    "presence",
    "depth",
    "x",
    "y",
    "width",
    "height",
    "red",
    "green",
    "blue",
)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class StillScene:
    """Images as layers, in NumPy arrays that lead with the batch's axes, if there are any.

    Boxes are in the input's pixels. Pictures are at the model's resolution and in its channels,
    from 0 to 1. An absent slot has an empty shape and a box of zeros.
    """

    images: Float[np.ndarray, "*batch height width channel"]  # as the model saw them
    presence: Float[np.ndarray, "*batch slot"]  # probability
    present: Bool[np.ndarray, "*batch slot"]  # presence above a half or, with a seed, a draw
    shapes: Float[np.ndarray, "*batch slot height width"]  # whole, hidden parts included
    colours: Float[np.ndarray, "*batch slot channel"]
    boxes: Float[np.ndarray, "*batch slot 4"]  # around each shape: centre x, y, width, height
    depth: Int[np.ndarray, "*batch slot"]  # 0 is the front; absent slots come last
    background: Float[np.ndarray, "*batch channel"]
    layers: Float[np.ndarray, "*batch slot height width channel"]  # each alone on the background
    picture: Float[np.ndarray, "*batch height width channel"]
    segmentation: Int[np.ndarray, "*batch height width"]  # slot + 1; 0 is background
    owners: Int[np.ndarray, "*batch height width"]  # the best slot, even on the background
    loss: Float[np.ndarray, "*batch"]

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.presence.shape[:-1]

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __getitem__(self, index: Any) -> "StillScene":
        """Some of the batch."""
        chosen = self._positions()[index]
        return StillScene(
            **{name: np.asarray(array[chosen]) for name, array in self._flat().items()}
        )

    def __repr__(self) -> str:
        return (
            f"StillScene({math.prod(self.batch_shape)} image(s), {self.presence.shape[-1]} slots,"
            f" {self.present.sum()} objects)"
        )

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        Image.fromarray(self._draw(_SHOWN_IMAGES)).save(png, "PNG")
        return png.getvalue()

    def draw(self) -> UInt8[np.ndarray, "rows columns 3"]:
        """A row for each of the first 64 images: boxes, picture, segments and whole objects."""
        return self._draw(MAX_DRAWN_IMAGES)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Writes a .csv of the objects, an .npz of every array, or the picture as a .png."""
        kind = as_path(path).suffix.lower()[1:]
        if kind not in FORMATS:
            raise InputError(f"{path}: the name must end in one of .{', .'.join(FORMATS)}.")
        with drafting(path, overwrite) as draft, draft.open("wb") as file:
            if kind == "png":
                Image.fromarray(self.draw()).save(file, "PNG")
            elif kind == "npz":
                arrays: dict[str, Any] = {"format_version": FORMAT_VERSION, **self.arrays()}
                np.savez_compressed(file, **arrays)
            else:
                file.write(self._table().encode())

    def _positions(self) -> np.ndarray:
        return np.arange(math.prod(self.batch_shape)).reshape(self.batch_shape)

    def _flat(self) -> dict[str, np.ndarray]:
        axes, count = len(self.batch_shape), math.prod(self.batch_shape)
        return {k: array.reshape(count, *array.shape[axes:]) for k, array in self.arrays().items()}

    def _draw(self, count: int) -> UInt8[np.ndarray, "rows columns 3"]:
        some = StillScene(**{name: array[:count] for name, array in self._flat().items()})
        scale = visualize.scale_to_fit(some.shapes.shape[-2:], _PANEL_SIDE)
        slots = np.broadcast_to(np.arange(some.present.shape[1]), some.present.shape)
        outlines = boxes_around(some.shapes), some.present, slots
        leading = {
            "image": visualize.draw_boxes(
                _rgb(some.images), *outlines, scale=scale, show_ids=False
            ),
            "picture": visualize.enlarge(_rgb(some.picture), scale),
            "segments": visualize.draw_segmentation(some.segmentation, scale=scale),
        }
        objects = some.shapes, _rgb(some.colours), some.present, some.depth
        return visualize.draw_stacks(leading, *objects, scale=scale)

    def _table(self) -> str:
        flat, text = StillScene(**self._flat()), io.StringIO()
        table = csv.writer(text, lineterminator="\n")
        table.writerow(_COLUMNS)
        for image, slot in np.argwhere(flat.present):
            at = image, slot
            numbers = flat.presence[at], flat.depth[at], *flat.boxes[at], *_rgb(flat.colours[at])
            table.writerow([image, slot, *(f"{number:.5g}" for number in numbers)])
        return text.getvalue()


def boxes_around(shapes: Float[np.ndarray, "*batch height width"]) -> Float[np.ndarray, "*batch 4"]:
    """Around the pixels of each shape that are over half as opaque as its most opaque one."""
    inside = shapes > shapes.max(axis=(-2, -1), keepdims=True) / 2
    lines = inside.any(axis=-2), inside.any(axis=-1)
    low = np.stack([line.argmax(axis=-1) for line in lines], -1)
    high = np.stack([line.shape[-1] - line[..., ::-1].argmax(axis=-1) for line in lines], -1)
    boxes = np.concatenate([(low + high) / 2, high - low], -1, dtype=np.float32)
    return boxes * lines[0].any(axis=-1, keepdims=True)


def _rgb(pixels: Float[np.ndarray, "*batch channel"]) -> Float[np.ndarray, "*batch 3"]:
    return np.broadcast_to(pixels, (*pixels.shape[:-1], 3))
