import concurrent.futures
import weakref
import zlib
from pathlib import Path

import jax
import numpy as np
import pytest
import tensorflow_datasets as tfds

from gswm_datasets.storage import EpisodeBuilder, StoredDataset
from gswm_jax.errors import InputError

LENGTHS = {"train": [5, 1, 12], "validation": [], "test": [2]}


def numbered_video(index, length):
    """Red is the episode's index, and green the frame's."""
    video = np.zeros((length, 4, 6, 3), np.uint8)
    video[..., 0], video[..., 1] = index, np.arange(length)[:, None, None]
    return video


class Numbered(EpisodeBuilder, skip_registration=True):
    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, folder, before_each=lambda video: None):
        self.before_each = before_each
        super().__init__(variant="plain", data_dir=folder)

    def layout(self):
        return {"video": jax.ShapeDtypeStruct((1, 4, 6, 3), np.uint8)}

    def generate(self, split):
        for index, length in enumerate(LENGTHS[split]):
            video = numbered_video(index, length)
            self.before_each(video)
            yield {"video": video}


def first_batch(dataset, length):
    clips = dataset.clips(length)
    return next(clips.batches(seed=0, first_step=0, batch_size=200, length=length, shard=(0, 1)))


@pytest.fixture(autouse=True)
def no_bucket(monkeypatch):
    for name in ("gcs_dataset_info_files", "is_dataset_on_gcs"):
        monkeypatch.setattr(tfds.core.utils.gcs_utils, name, lambda *_: pytest.fail("went online"))


def test_episodes_of_any_length_come_back_without_a_second_build(tmp_path):
    StoredDataset(Numbered(tmp_path))
    dataset = StoredDataset(Numbered(tmp_path, lambda _: pytest.fail("built again")))
    for split, lengths in LENGTHS.items():
        expected = [{"video": numbered_video(*pair)} for pair in enumerate(lengths)]
        np.testing.assert_equal(list(dataset.episodes(split)), expected)


def test_clips_are_consecutive_frames_within_the_training_frames(tmp_path):
    dataset = StoredDataset(Numbered(tmp_path), training_frames=6)
    episode, frame = np.moveaxis(first_batch(dataset, 4)[:, :, 0, 0, :2], -1, 0)
    assert (np.diff(frame) == 1).all()
    starts = set(zip(episode[:, 0], frame[:, 0], strict=True))
    assert starts == {(0, 0), (0, 1), (2, 0), (2, 1), (2, 2)}
    with pytest.raises(InputError, match="the longest has 6"):
        dataset.clips(7)


def test_a_clip_inflates_only_its_own_frames(tmp_path, monkeypatch):
    dataset, inflated, inflate = StoredDataset(Numbered(tmp_path)), [], zlib.decompress
    monkeypatch.setattr(zlib, "decompress", lambda data: inflated.append(data) or inflate(data))
    first_batch(dataset, 2)
    assert len(inflated) == 200 * 2


def test_building_lets_go_of_written_episodes(tmp_path, monkeypatch):
    monkeypatch.setitem(LENGTHS, "train", [2] * 30)
    made, alive = [], []

    def count(video):
        made.append(weakref.ref(video))
        alive.append(sum(reference() is not None for reference in made))

    StoredDataset(Numbered(tmp_path, count))
    assert len(made) == 31
    assert max(alive) <= 3


def test_an_interrupted_build_leaves_nothing_and_can_be_repeated(tmp_path):
    def interrupt(video):
        if len(video) == 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        StoredDataset(Numbered(tmp_path, interrupt))
    assert not list(tmp_path.rglob("*array_record*"))
    left_by_a_kill = tmp_path / "numbered/plain/incomplete.ABC123_1.0.0"
    left_by_a_kill.mkdir()
    assert len(StoredDataset(Numbered(tmp_path)).episodes("train")) == 3
    assert not left_by_a_kill.exists()


def test_simultaneous_openers_build_once(tmp_path):
    made = []
    builders = [Numbered(tmp_path, made.append) for _ in range(3)]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        datasets = list(pool.map(StoredDataset, builders))
    assert len(made) == 4
    assert [len(dataset.episodes("train")[2]["video"]) for dataset in datasets] == [12] * 3


@pytest.mark.parametrize("pattern", ["*train.array_record*", "metadata.json", "dataset_info.json"])
def test_a_damaged_cache_is_named(pattern, tmp_path):
    folder = Path(StoredDataset(Numbered(tmp_path)).builder.data_dir)
    next(folder.glob(pattern)).write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"numbered.* is damaged; delete it"):
        first_batch(StoredDataset(Numbered(tmp_path)), 2)


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"cannot build the cache in .*file"):
        StoredDataset(Numbered(tmp_path / "file"))
