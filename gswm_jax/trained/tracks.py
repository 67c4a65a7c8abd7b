"""The result of tracking or imagining."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from gswm_jax import media
from gswm_jax.errors import InputError
from gswm_jax.models.gswm import GSWM
from gswm_jax.models.gswm.sequences import Variables
from gswm_jax.trained import animations
from gswm_jax.trained.mot_csv import mot_lines
from gswm_jax.trained.pictures import draw_in_chunks
from gswm_jax.trained.snapshots import Snapshot
from gswm_jax.trained.streams import Stream
from gswm_jax.trained.writing import PathLike, as_path, drafting

FORMATS = ("csv", "npz", "gif", "mp4")
NPZ_FORMAT_VERSION = 1
MAX_ANIMATED_EXAMPLES = 64

_ARRAYS = ("boxes", "presence", "ids", "depth", "appearance", "velocity", "features")
_DEFAULT_FRAME_RATE = 10.0
_SHOWN_EXAMPLES, _SHOWN_STEPS = 8, 100


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Tracks:
    """Objects over time, as NumPy arrays. Samples and the batch, if any, lead the time axis.

    Boxes and velocity are in the input's pixels. Pictures are at the model's resolution, and
    are rendered when first read. An object keeps its slot for life.
    """

    snapshots: Snapshot
    network: GSWM
    variables: Variables
    input_size: tuple[int, int]  # height, width
    frame_stride: int
    frame_rate: float | None = None  # of the input, if it has one
    clips: np.ndarray | None = None  # the `Clip` of each example; None if they are imagined
    state: Stream | None = None  # after the last frame; only on what `track` itself returns

    @property
    def boxes(self) -> Float[np.ndarray, "*batch time slot 4"]:
        """Centre x, centre y, width, height."""
        return np.asarray(self.snapshots.boxes)

    @property
    def presence(self) -> Float[np.ndarray, "*batch time slot"]:
        return np.asarray(self.snapshots.presence)

    @property
    def present(self) -> Bool[np.ndarray, "*batch time slot"]:
        """Which slots hold an object. The other arrays mean nothing elsewhere."""
        return np.asarray(self.snapshots.present)

    @property
    def ids(self) -> Int[np.ndarray, "*batch time slot"]:
        return np.asarray(self.snapshots.ids)

    @property
    def depth(self) -> Float[np.ndarray, "*batch time slot"]:
        """Lower is nearer."""
        return np.asarray(self.snapshots.depth)

    @property
    def appearance(self) -> Float[np.ndarray, "*batch time slot what"]:
        return np.asarray(self.snapshots.appearance)

    @property
    def velocity(self) -> Float[np.ndarray, "*batch time slot 2"]:
        """Pixels for each input frame, over the last step; 0 where an object is discovered."""
        return np.asarray(self.snapshots.velocity)

    @property
    def features(self) -> Float[np.ndarray, "*batch time slot feature"]:
        """All that the model knows of an object: the paper's z, motion and the prior memory."""
        return np.asarray(self.snapshots.features)

    @property
    def frame_numbers(self) -> Int[np.ndarray, "*batch time"]:
        """Which frames of the input these are, from 0. Imagined ones count on past its end."""
        return np.asarray(self.snapshots.frame_number)

    @functools.cached_property
    def frames(self) -> Float[np.ndarray, "*batch time height width 3"]:
        return self._draw("frames")

    @functools.cached_property
    def segmentation(self) -> Int[np.ndarray, "*batch time height width"]:
        """Slot + 1; 0 is background."""
        return self._draw("segmentation")

    @functools.cached_property
    def background(self) -> Float[np.ndarray, "*batch time height width 3"]:
        return self._draw("background")

    @functools.cached_property
    def layers(self) -> Float[np.ndarray, "*batch time slot height width 4"]:
        """Each object alone: its colour times its alpha, then its alpha."""
        return self._draw("layers")

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.frame_numbers.shape[:-1]

    @property
    def steps(self) -> int:
        return self.frame_numbers.shape[-1]

    def __getitem__(self, index: Any) -> "Tracks":
        """Picks samples or examples, as NumPy would from an array of `batch_shape`."""
        if not self.batch_shape:
            raise InputError("These tracks have no batch axis; `during` picks frames.")
        positions = np.arange(np.prod(self.batch_shape)).reshape(self.batch_shape)[index]
        if not np.size(positions):
            raise InputError(f"{index} picks none of a batch of shape {self.batch_shape}.")
        at = np.unravel_index(positions, self.batch_shape)
        clips = None if self.clips is None else np.asarray(self.clips[at], object)
        snapshots = jax.tree.map(lambda array: array[at], self.snapshots)
        return dataclasses.replace(self, snapshots=snapshots, clips=clips, state=None)

    def during(self, start: int | None, stop: int | None) -> "Tracks":
        """The steps `start:stop`, with nothing rendered yet."""
        if not range(self.steps)[start:stop]:
            raise InputError(f"{start}:{stop} holds none of these {self.steps} steps.")
        at = (*[slice(None)] * len(self.batch_shape), slice(start, stop))
        snapshots = jax.tree.map(lambda array: array[at], self.snapshots)
        return dataclasses.replace(self, snapshots=snapshots, state=None)

    def save(
        self,
        path: PathLike,
        overwrite: bool = False,
        frame_rate: float | None = None,
        pictures: Sequence[str] = (),
    ) -> None:
        """Writes a MOTChallenge .csv, an .npz, a .gif or an .mp4, as the name says.

        Args:
            frame_rate: Steps a second in a GIF or mp4. By default the input's own speed, or 10.
            pictures: What to render into an .npz as well, such as ["frames", "segmentation"].
        """
        kind = as_path(path).suffix.lower()[1:]
        if kind not in FORMATS:
            raise InputError(f"{path}: the name must end in one of .{', .'.join(FORMATS)}.")
        if kind == "csv" and self.batch_shape:
            raise InputError(f"{path}: a CSV holds one video; pick one, as in tracks[0].save.")
        if kind in ("gif", "mp4") and math.prod(self.batch_shape) > MAX_ANIMATED_EXAMPLES:
            raise InputError(
                f"{path}: it can show {MAX_ANIMATED_EXAMPLES} videos; pick some, as in tracks[:8]."
            )
        with drafting(path, overwrite) as draft:
            if kind == "csv":
                with draft.open("w") as text:
                    text.writelines(mot_lines(self.snapshots))
            elif kind == "npz":
                arrays = {name: getattr(self, name) for name in (*_ARRAYS, "frame_numbers")}
                arrays |= {part: self._draw(part) for part in pictures}
                arrays |= {"input_size": self.input_size, "format_version": NPZ_FORMAT_VERSION}
                with draft.open("wb") as binary:
                    np.savez_compressed(binary, **arrays)
            else:
                rate = self._step_rate() if frame_rate is None else frame_rate
                media.write_video(draft, self._animation(), rate)

    def _repr_html_(self) -> str:
        shown, room = self.during(0, _SHOWN_STEPS), _SHOWN_EXAMPLES
        for axis in reversed(range(len(self.batch_shape))):
            shown = shown[(*[slice(None)] * axis, slice(room))]
            room //= shown.batch_shape[axis]
        is_all = shown.frame_numbers.size == self.frame_numbers.size
        caption = repr(self) + ("" if is_all else "; only the first are shown")
        return animations.as_html(shown._animation(), self._step_rate(), caption)

    def __repr__(self) -> str:
        batch = f"batch {self.batch_shape}, " if self.batch_shape else ""
        kind = "imagined" if self.clips is None else "tracked"
        most = self.present.sum(axis=-1).max()
        return f"Tracks({batch}{self.steps} {kind} steps, up to {most} objects at once)"

    def _draw(self, part: str) -> np.ndarray:
        return draw_in_chunks(self.network, self.variables, self.snapshots, part)

    def _step_rate(self) -> float:
        return self.frame_rate / self.frame_stride if self.frame_rate else _DEFAULT_FRAME_RATE

    def _animation(self) -> animations.Pictures:
        render = functools.partial(draw_in_chunks, self.network, self.variables, part="frames")
        clips = [] if self.clips is None else list(self.clips.flat)
        return animations.animate(self.snapshots, render, clips, self.input_size, self.frame_stride)
