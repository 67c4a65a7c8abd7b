"""Episodes in a TFDS cache: written once without TensorFlow or a network, then read as a dataset.

A record is one episode, of any length, whose frames are compressed one by one. A training clip
therefore costs reading its record and inflating only its own frames; keep records to a few
hundred frames, and cut longer videos into several episodes.
"""

import abc
import contextlib
import dataclasses
import functools
import importlib.util
import json
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import jax
import jax.numpy as jnp
import numpy as np
import tensorflow_datasets as tfds
from array_record.python.array_record_module import ArrayRecordWriter
from google.protobuf import json_format
from jaxtyping import Array, UInt8
from tensorflow_datasets.core.writer import ExampleWriter
from tensorflow_datasets.proto import tf_example_pb2
from tqdm import tqdm

from gswm_datasets.dataset import SPLITS, Episode, Split, require_split
from gswm_datasets.windows import require_length, windows
from gswm_jax.errors import InputError

FILE_FORMAT = tfds.core.FileFormat.ARRAY_RECORD
RAW = tfds.decode.DeserializeMethod.RAW_BYTES
_UNREADABLE = (
    json.JSONDecodeError,
    json_format.ParseError,
    FileNotFoundError,
    tfds.core.dataset_info.DatasetInfoFileError,
)


class EpisodeBuilder(tfds.core.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A subclass sets `VERSION` and says what an episode holds and how to make a split.

    It builds in `data_dir/<name>/<variant>/<VERSION>`, so `variant` must spell out or hash
    everything that the episodes depend on.
    """

    def __init__(
        self, *, variant: str, data_dir: Any = None, file_format: Any = None, version: Any = None
    ):
        self._variant = variant
        data_dir = os.path.expanduser(data_dir) if data_dir else None  # noqa: PTH111 (keeps URLs)
        try:
            super().__init__(
                data_dir=data_dir, file_format=file_format or FILE_FORMAT, version=version
            )
            if self.is_prepared():
                len(self.info.metadata)  # which TFDS reads only when it is asked for
        except _UNREADABLE as error:
            raise _damaged(self.data_dir) from error

    @abc.abstractmethod
    def layout(self) -> Mapping[str, jax.ShapeDtypeStruct]:
        """The shape and type of each array of an episode. The first axis may have any length."""

    @abc.abstractmethod
    def generate(self, split: Split) -> Iterable[Episode]:
        """The split's episodes, in order. If it has a `len`, the progress bar shows time left."""

    def download_and_prepare(self, *, download_config: Any = None, **options: Any) -> None:
        """Builds in a temporary folder, which TFDS renames only when it is complete."""
        offline = dataclasses.replace(
            download_config or tfds.download.DownloadConfig(), try_download_gcs=False
        )
        with _sole_builder(os.fspath(self.data_path.parent)):
            super().download_and_prepare(download_config=offline, **options)
        # Another process may have done the building while this one waited.
        self.info.read_from_directory(self.data_dir)

    def ensure_built(self) -> None:
        """Afterwards the records and the metadata can be read."""
        if not self.is_prepared():
            self.download_and_prepare()
        elif not self.info.metadata:  # another process has only just built it
            self.info.read_from_directory(self.data_dir)

    def is_prepared(self) -> bool:
        # TFDS would log a warning about the folder of a dataset that is not built yet.
        return self.data_path.exists() and super().is_prepared()

    def as_dataset(self, *args: Any, **options: Any) -> Any:
        if importlib.util.find_spec("tensorflow") is None:
            raise InputError(
                "tfds.load returns a tf.data.Dataset, which needs TensorFlow; install it, or use "
                f"tfds.data_source({self.name!r})"
            )
        return super().as_dataset(*args, **options)

    def _as_dataset(self, split: Any, decoders: Any, read_config: Any, shuffle_files: bool) -> Any:
        """TFDS itself cannot turn ArrayRecord files into a `tf.data.Dataset`."""
        import tensorflow as tf

        records = self.as_data_source(split, deserialize_method=RAW)
        raw = tf.data.Dataset.from_generator(
            lambda: iter(records), output_signature=tf.TensorSpec((), tf.string)
        ).apply(tf.data.experimental.assert_cardinality(len(records)))
        return raw.map(
            lambda record: self.info.features.deserialize_example(record, decoders=decoders)
        )

    def _create_builder_config(self, builder_config: Any, version: Any) -> Any:
        return tfds.core.BuilderConfig(name=self._variant)

    def _info(self) -> Any:
        layout = self.layout()
        features = {
            name: tfds.features.Tensor(
                shape=(None, *array.shape[1:]), dtype=np.dtype(array.dtype).type, encoding="zlib"
            )
            for name, array in layout.items()
        }
        frame = Frame(shape=layout["video"].shape[1:], dtype=np.uint8, encoding="zlib")
        features["video"] = tfds.features.Sequence(frame)
        return _OfflineInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Any]]:
        return {split: [functools.partial(self._examples, split)] for split in SPLITS}

    def _examples(self, split: Split) -> Iterator[tuple[int, Episode]]:
        lengths = self.info.metadata.setdefault("lengths", {})[split] = []
        progress = tqdm(self.generate(split), f"Building {self.name} {split}", unit=" episodes")
        for index, episode in enumerate(progress):
            lengths.append(len(episode["video"]))
            example = dict(episode)
            yield index, example
            # TFDS holds on to every example of a shard only to count them afterwards.
            example.clear()

    def _example_writer(self) -> ExampleWriter:
        return _UncompressedWriter(FILE_FORMAT)


class StoredDataset:
    """What `builder` writes, built first if need be. Clips stay within `training_frames`."""

    def __init__(self, builder: EpisodeBuilder, training_frames: int | None = None):
        builder.ensure_built()
        self.builder = builder
        self.training_frames = training_frames

    def lengths(self, split: Split) -> np.ndarray:
        require_split(split)
        return np.array(self.builder.info.metadata["lengths"][split], np.int64)

    def episodes(self, split: Split) -> "StoredEpisodes":
        return StoredEpisodes(self.builder, split, len(self.lengths(split)))

    def clips(self, longest: int) -> "StoredClips":
        lengths = self.lengths("train").clip(0, self.training_frames)
        require_length(lengths, longest, self.builder.name)
        return StoredClips(self.episodes("train"), lengths)


@dataclasses.dataclass(eq=False)
class StoredEpisodes:
    builder: EpisodeBuilder
    split: Split
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Episode:
        episode = self.builder.info.features.deserialize_example_np(self._record(index))
        return {name: np.array(value) for name, value in episode.items()}

    def window(self, index: int, start: int, length: int) -> UInt8[np.ndarray, "time h w 3"]:
        """Frames `start` to `start + length` of an episode, without inflating the rest."""
        example = tf_example_pb2.Example.FromString(self._record(index))
        frames = example.features.feature["video"].bytes_list.value[start : start + length]
        pixels = np.frombuffer(b"".join(map(zlib.decompress, frames)), np.uint8)
        return pixels.reshape(length, *self.builder.info.features["video"].shape[1:])

    @functools.cached_property
    def _records(self) -> Any:
        return self.builder.as_data_source(self.split, deserialize_method=RAW)

    def _record(self, index: int) -> bytes:
        index = range(self.size)[index]
        try:
            return self._records[index]
        except (RuntimeError, ValueError, IndexError, OSError) as error:
            raise _damaged(self.builder.data_dir) from error


@dataclasses.dataclass(frozen=True, eq=False)
class StoredClips:
    episodes: StoredEpisodes
    lengths: np.ndarray

    def batches(
        self, *, seed: int, first_step: int, batch_size: int, length: int, shard: tuple[int, int]
    ) -> Iterator[UInt8[np.ndarray, "batch time height width 3"]]:
        def read(episodes: np.ndarray, starts: np.ndarray) -> np.ndarray:
            pairs = zip(episodes.tolist(), starts.tolist(), strict=True)
            return np.stack([self.episodes.window(index, start, length) for index, start in pairs])

        chosen = windows(
            self.lengths,
            seed=seed,
            first_step=first_step,
            batch_size=batch_size,
            length=length,
            shard=shard,
        )
        return (read(episodes, starts) for episodes, starts in chosen)

    def to_video(self, batch: Any) -> UInt8[Array, "batch time height width 3"]:
        return jnp.asarray(batch)


class Frame(tfds.features.Tensor):
    """A tensor whose sequences are decoded to one array, where TFDS would give a list."""

    def decode_batch_example_np(self, example_data: Any) -> np.ndarray:
        return np.stack([self.decode_example_np(frame) for frame in example_data])


class _OfflineInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would look for these datasets in its public bucket, which does not have them."""


class _UncompressedWriter(ExampleWriter):
    """The frames are compressed already, and a second layer would be undone for every clip."""

    def write(self, path: Any, examples: Iterable[tuple[Any, bytes]]) -> None:
        with contextlib.closing(
            ArrayRecordWriter(os.fspath(path), "group_size:1,uncompressed,max_parallelism:1")
        ) as writer:
            for _, record in examples:
                writer.write(record)


def _damaged(folder: str) -> InputError:
    return InputError(f"{folder} is damaged; delete it and it will be built again")


@contextlib.contextmanager
def _sole_builder(folder: str) -> Iterator[None]:
    """Waits for other processes that build in `folder`, and clears what killed ones left."""
    if "://" in folder:  # Buckets have no locks.
        yield
        return
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(Path(folder, ".lock")).acquire()
    except OSError as error:
        raise InputError(
            f"cannot build the cache in {folder}: {error.strerror}; set data.cache"
        ) from error
    with lock:
        for leftover in Path(folder).glob(f"{tfds.core.constants.INCOMPLETE_PREFIX}*"):
            shutil.rmtree(leftover)
        yield
