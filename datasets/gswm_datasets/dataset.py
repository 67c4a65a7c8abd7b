"""What training and evaluation see of a dataset, wherever it comes from."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Array, UInt8

from gswm_jax.errors import InputError, unknown

SMALLEST_SIDE, LARGEST_SIDE = 8, 1024

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")

Episode = dict[str, np.ndarray]
"""One episode. Only `video` is always there; the rest is truth, for evaluation alone.

video         uint8   [time, height, width, 3]
boxes         float32 [time, object, 4]  centre x, centre y, width, height, in pixels
velocity      float32 [time, object, 2]  pixels a frame
present       bool    [time, object]
ids           int32   [time, object]
segmentation  uint8   [time, height, width]  visible object's index + 1; 0 is background
corridors     bool    [7, 7]  maze only
"""


@dataclasses.dataclass(frozen=True)
class DataConfig:
    """Which data to open. Zero or empty means the dataset's own default."""

    name: str
    source: str = "tfds"  # or "simulator"
    path: str = ""  # the user's videos, or a folder of the authors' files
    cache: str = ""  # where TFDS builds
    frame_size: tuple[int, int] = (64, 64)  # height, width
    frame_stride: int = 1
    train_episodes: int = 0
    evaluation_episodes: int = 0  # in each of validation and test
    late_arrivals: bool = False


@runtime_checkable
class Episodes(Protocol):
    """A split, by index. Episodes may differ in length."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> Episode: ...


@runtime_checkable
class Clips(Protocol):
    """Random windows of the training episodes, with no truth."""

    def batches(
        self, *, seed: int, first_step: int, batch_size: int, length: int, shard: tuple[int, int]
    ) -> Iterator[Any]:
        """Yields, for each step, a pytree of host arrays that lead with this shard's examples.

        A batch depends on the seed and its step alone, so a run resumes anywhere. `shard` is
        (index, count), and the shards in order make up the global batch.
        """
        ...

    def to_video(self, batch: Any) -> UInt8[Array, "batch time height width 3"]:
        """Turns a batch into frames, inside the training step."""
        ...


@runtime_checkable
class Dataset(Protocol):
    def episodes(self, split: Split) -> Episodes: ...

    def clips(self, longest: int) -> Clips:
        """Raises `InputError` if no training episode has `longest` frames."""
        ...


def require_split(split: str) -> None:
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)


def require_frame_size(size: tuple[int, int]) -> None:
    fit = [isinstance(side, int) and SMALLEST_SIDE <= side <= LARGEST_SIDE for side in size]
    if fit != [True, True]:
        raise InputError(
            f"frame_size must be a height and a width in whole pixels from {SMALLEST_SIDE} to "
            f"{LARGEST_SIDE}, not {size}"
        )
