import dataclasses

import h5py
import numpy as np
import pytest
from PIL import Image

from gswm_datasets import DataConfig
from gswm_datasets.readers import open_files
from gswm_jax.errors import InputError


def write(path, length, **arrays):
    """Two episodes with the same truth; returns their frames."""
    frames = np.random.default_rng(0).integers(0, 256, (2, length, 64, 64, 3), np.uint8)
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_dataset("imgs", data=frames, chunks=(1, *frames.shape[1:]), compression="gzip")
        file.update({key: np.stack([value, value]) for key, value in arrays.items()})
    return frames


def write_balls(path):
    """One ball from (10, 20) at (3, -1) a frame, and one unused slot."""
    used = np.tile([1.0, 0.0], (6, 1))
    velocities = used[..., None] * [3, -1]
    positions = used[..., None] * [10, 20] + np.arange(6)[:, None, None] * velocities
    truth = {"sizes": 8 * used, "ids": 5 * used, "present": used, "in_camera": used}
    return write(path, 6, positions=positions, velocities=velocities, **truth)


def first_batch(dataset, length):
    clips = dataset.clips(length)
    return next(clips.batches(seed=0, first_step=0, batch_size=64, length=length, shard=(0, 1)))


@pytest.fixture
def config(tmp_path):
    return DataConfig("balls_interaction", path=str(tmp_path), cache=str(tmp_path / "cache"))


def test_balls_evaluate_from_the_test_file_alone(tmp_path, config):
    frames = write_balls(tmp_path / "BALLS_INTERACTION" / "test.hdf5")
    dataset = open_files(config)
    _, episode = dataset.episodes("test")
    np.testing.assert_array_equal(episode["video"], frames[1])
    assert episode["boxes"][2].tolist() == [[16, 18, 16, 16], [0, 0, 0, 0]]
    assert episode["velocity"][2].tolist() == [[3, -1], [0, 0]]
    assert episode["present"][2].tolist() == [True, False]
    assert episode["ids"][2].tolist() == [5, 0]
    types = [episode[key].dtype for key in ("boxes", "velocity", "present", "ids")]
    assert types == [np.float32, np.float32, bool, np.int32]
    with pytest.raises(InputError, match=r"BALLS_INTERACTION/val\.hdf5: not found"):
        dataset.episodes("validation")
    with pytest.raises(InputError, match=r"BALLS_INTERACTION/train\.hdf5: not found"):
        dataset.clips(2)


def test_truth_follows_the_frame_size_and_stride(tmp_path, config):
    write_balls(tmp_path / "val.hdf5")
    changed = dataclasses.replace(
        config, frame_size=(32, 128), frame_stride=2, evaluation_episodes=1
    )
    (episode,) = open_files(changed).episodes("validation")
    assert episode["video"].shape == (3, 32, 128, 3)
    assert {len(array) for array in episode.values()} == {3}
    assert episode["boxes"][1, 0].tolist() == [32, 9, 32, 8]
    assert episode["velocity"][1, 0].tolist() == [12, -1]


def test_training_draws_every_window_of_the_chosen_episodes(tmp_path, config):
    frames = write_balls(tmp_path / "train.hdf5")
    for count in (1, 2):
        batch = first_batch(open_files(dataclasses.replace(config, train_episodes=count)), 5)
        windows = {
            video[start : start + 5].tobytes() for video in frames[:count] for start in (0, 1)
        }
        assert {window.tobytes() for window in batch} == windows


def test_maze_agents_are_between_cells_in_odd_frames(tmp_path, config):
    grid = np.tri(7, dtype=np.int8)
    rows_and_columns = np.array([[[4, 0], [0, 0]], [[4, 1], [0, 0]], [[5, 1], [0, 0]]])
    write(tmp_path / "test.hdf5", 5, grids=grid, trajs=rows_and_columns, pres=[[1.0, 0.0]] * 3)
    maze = dataclasses.replace(config, name="maze", frame_size=(70, 70))
    episode = open_files(maze).episodes("test")[0]
    centres = [[5, 45], [10, 45], [15, 45], [15, 50], [15, 55]]
    np.testing.assert_allclose(episode["boxes"][:, 0], [[*centre, 10, 10] for centre in centres])
    np.testing.assert_allclose(episode["velocity"][:, 0], [[5, 0]] * 2 + [[0, 5]] * 3, atol=1e-5)
    assert episode["present"].tolist() == [[True, False]] * 5
    np.testing.assert_array_equal(episode["corridors"], grid == 1, strict=True)


def test_the_single_ball(tmp_path, config):
    write(tmp_path / "test.hdf5", 3, positions=[[32, 7], [32, 13.25], [32, 19.5]], directions=0)
    episode = open_files(dataclasses.replace(config, name="single_ball")).episodes("test")[0]
    assert episode["boxes"][1].tolist() == [[32, 13.25, 14, 14]]
    assert episode["velocity"].tolist() == [[[0, 6.25]]] * 3


def test_the_wrong_files_are_named(tmp_path, config):
    write_balls(tmp_path / "test.hdf5")
    with pytest.raises(InputError, match=r"test\.hdf5: it has no array 'grids', so it is not maze"):
        open_files(dataclasses.replace(config, name="maze")).episodes("test")[0]
    with pytest.raises(InputError, match=r"test\.hdf5: not a folder"):
        open_files(dataclasses.replace(config, path=str(tmp_path / "test.hdf5")))
    with pytest.raises(InputError, match="objects_3d has no published files"):
        open_files(dataclasses.replace(config, name="objects_3d"))


def test_obj3d_is_loaded_as_published(tmp_path, config):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 33, 16, 20, 4), np.uint8)
    pixels[..., 0] = np.arange(33)[:, None, None]
    for number, episode in zip((2, 10), pixels, strict=True):
        folder = tmp_path / "train" / str(number)
        folder.mkdir(parents=True)
        (folder / "._test_0.png").write_text("left by macOS")
        for time, frame in enumerate(episode):
            Image.fromarray(frame).save(folder / f"test_{time}.png")
    dataset = open_files(dataclasses.replace(config, name="obj3d", frame_size=(8, 8)))
    expected = [
        Image.fromarray(frame[..., :3]).resize((8, 8), Image.Resampling.NEAREST)
        for frame in pixels[1]
    ]
    np.testing.assert_array_equal(dataset.episodes("train")[1]["video"], expected)
    assert set(first_batch(dataset, 28)[..., 0].flat) == set(range(30))
    with pytest.raises(InputError, match="val: not found"):
        dataset.episodes("validation")
