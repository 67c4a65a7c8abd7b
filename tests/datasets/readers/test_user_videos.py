import dataclasses
import itertools
import os
import shutil

import numpy as np
import pytest

from gswm_datasets import DataConfig, open_dataset
from gswm_jax import media
from gswm_jax.errors import InputError

SPLITS = ("train", "validation", "test")


def labelled(clip, length, size=(16, 24)):
    """Red tells the clip and green the time."""
    video = np.full((length, *size, 3), (clip, 0, 200), np.uint8)
    video[..., 1] = np.arange(length)[:, None, None]
    return video


def labels(frames):
    return {tuple(pair) for pair in frames[..., 0, 0, :2].reshape(-1, 2).tolist()}


def frames_of(dataset, split):
    return set().union(*(labels(episode["video"]) for episode in dataset.episodes(split)))


def batches(dataset, count, **options):
    options = {"seed": 0, "first_step": 0, "batch_size": 8, "length": 12, "shard": (0, 1)} | options
    return np.stack(list(itertools.islice(dataset.clips(12).batches(**options), count)))


@pytest.fixture
def config(tmp_path):
    (tmp_path / "data").mkdir()
    for clip, (length, size) in enumerate([(101, (16, 24)), (37, (30, 9)), (5, (8, 8))]):
        np.save(tmp_path / "data" / f"{clip}.npy", labelled(clip, length, size))
    path, cache = str(tmp_path / "data"), str(tmp_path / "cache")
    return DataConfig("video", path=path, cache=cache, frame_size=(8, 12))


def test_the_splits_hold_every_frame_once(config):
    dataset = open_dataset(config)
    splits = [frames_of(dataset, split) for split in SPLITS]
    assert sum(map(len, splits)) == len(set().union(*splits)) == 101 + 37 + 5
    assert dataset.episodes("test")[-1]["video"].shape == (20, 8, 12, 3)


def test_training_windows_are_consecutive_training_frames(config, caplog):
    dataset = open_dataset(config)
    windows = batches(dataset, 100)
    assert (np.diff(windows[..., 0, 0, :2].astype(int), axis=-2) == (0, 1)).all()
    assert labels(windows) == {frame for frame in frames_of(dataset, "train") if frame[0] != 2}
    assert "such as 2.npy, are too short" in caplog.text
    np.testing.assert_array_equal(dataset.clips(12).to_video(windows[0]), windows[0])


def test_a_run_resumes_and_shards_on_the_same_batches(config):
    whole = batches(open_dataset(config), 4)
    resumed = batches(open_dataset(config), 2, first_step=2, shard=(1, 2))
    np.testing.assert_array_equal(resumed, whole[2:, 4:])


def test_training_sees_the_frames_that_inference_does(tmp_path):
    path = tmp_path / "vidéo 1.mp4"
    media.write_video(path, np.random.default_rng(0).integers(0, 256, (100, 20, 30, 3)))
    dataset = open_dataset(
        DataConfig("video", path=str(path), cache=str(tmp_path), frame_size=(8, 8), frame_stride=3)
    )
    stored = np.concatenate([dataset.episodes(split)[0]["video"] for split in SPLITS])
    np.testing.assert_array_equal(stored, media.find_clips(path)[0].read((8, 8), 3))


def test_episode_counts_do_not_move_frames_between_splits(config, tmp_path):
    for clip in range(30):
        np.save(tmp_path / "data" / f"{clip}.npy", labelled(clip, 20))
    full = open_dataset(config)
    fewer = open_dataset(dataclasses.replace(config, train_episodes=5, evaluation_episodes=2))
    assert [len(fewer.episodes(split)) for split in SPLITS] == [5, 2, 2]
    assert all(frames_of(fewer, split) < frames_of(full, split) for split in SPLITS)


def test_files_are_decoded_once_and_left_alone(config, tmp_path, monkeypatch):
    def listing():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "data").rglob("*")}

    before = listing()
    first = frames_of(open_dataset(config), "test")
    assert listing() == before
    (tmp_path / "data" / "notes.txt").write_text("unrelated")
    monkeypatch.setattr(media, "find_clips", lambda path: pytest.fail("decoded again"))
    assert frames_of(open_dataset(config), "test") == first


def test_the_cache_notices_changes(config, tmp_path):
    def clips_and_frames(**changes):
        dataset = open_dataset(dataclasses.replace(config, **changes))
        frames = set().union(*(frames_of(dataset, split) for split in SPLITS))
        return {clip for clip, _ in frames}, len(frames)

    assert clips_and_frames() == ({0, 1, 2}, 143)
    file = tmp_path / "data" / "2.npy"
    status = file.stat()
    np.save(file, labelled(7, 5, (8, 8)))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))  # same size, same date
    assert clips_and_frames() == ({0, 1, 7}, 143)
    shutil.move(file, tmp_path)
    assert clips_and_frames() == ({0, 1}, 138)
    assert clips_and_frames(frame_stride=2) == ({0, 1}, 70)
    larger = open_dataset(dataclasses.replace(config, frame_size=(16, 8)))
    assert larger.episodes("test")[0]["video"].shape[1:] == (16, 8, 3)


def test_arrays_of_one_file_have_their_own_caches(config, tmp_path):
    np.savez(tmp_path / "both.npz", left=labelled(1, 30), right=labelled(2, 30))
    for key, clip in [("left", 1), ("right", 2)]:
        dataset = open_dataset(dataclasses.replace(config, path=f"{tmp_path}/both.npz:{key}"))
        assert (clip, 0) in frames_of(dataset, "train")


def test_a_failed_build_is_one_line_and_leaves_no_records(config, tmp_path):
    file = tmp_path / "data" / "1.npy"
    file.write_bytes(file.read_bytes()[:-100])
    for _ in range(2):
        with pytest.raises(InputError) as caught:
            open_dataset(config)
        assert str(caught.value) == f"{file}: truncated; it ends before its last frame"
    assert not list((tmp_path / "cache").rglob("*array_record*"))


def test_an_interrupted_build_starts_again(config, monkeypatch):
    def interrupted(clip, size, stride):
        yield from np.zeros((50, *size, 3), np.uint8)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(media.Clip, "frames", interrupted)
        open_dataset(config)
    assert len(frames_of(open_dataset(config), "test")) == 20


def test_clips_that_are_too_short_are_refused(config):
    with pytest.raises(InputError, match="data: training needs clips of 200 frames"):
        open_dataset(config).clips(200)
    with pytest.raises(InputError, match=r"data at frame_stride 9: no clip is long enough.* 12 fr"):
        open_dataset(dataclasses.replace(config, frame_stride=9))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"path": ""}, "set data.path"),
        ({"path": "", "name": "obj3d"}, "set data.path"),
        ({"path": "nowhere"}, "nowhere: no such file"),
        ({"frame_size": (8, 5000)}, "frame_size"),
        ({"frame_stride": 0}, "frame_stride"),
        ({"train_episodes": -1}, "train_episodes"),
        ({"late_arrivals": True}, "late_arrivals"),
    ],
)
def test_bad_settings_are_refused(config, changes, cause):
    with pytest.raises(InputError, match=cause):
        open_dataset(dataclasses.replace(config, **changes))
