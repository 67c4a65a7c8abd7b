import pickle
import tracemalloc

import h5py
import numpy as np
import pytest

from gswm_jax import media


def save(path, **arrays):
    if path.suffix == ".npy":
        np.save(path, *arrays.values())
    elif path.suffix == ".npz":
        np.savez_compressed(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return path


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.h5", "a.HDF5"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_file_equals_its_array(tmp_path, video, name, order):
    batch = np.asarray(np.stack([video, video[::-1], 255 - video]) / 255, order=order)
    clips = media.find_clips(save(tmp_path / name, frames=batch))
    assert [clip.name for clip in clips] == [f"{name}[{index}]" for index in range(3)]
    expected = media.as_video(batch, (8, 8), 5)
    for index in (0, 1, 0, 2, 1):
        np.testing.assert_array_equal(clips[index].read((8, 8), 5), expected[index])
    side_by_side = list(zip(*(clip.frames((8, 8), 5) for clip in clips), strict=True))
    np.testing.assert_array_equal(np.swapaxes(side_by_side, 0, 1), expected)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.h5"])
def test_frames_stream(tmp_path, name):
    array = np.zeros((1000, 64, 64, 3), np.uint8)
    (clip,) = media.find_clips(save(tmp_path / name, frames=array))
    tracemalloc.start()
    count = sum(1 for _ in clip.frames())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 1000
    assert peak < array.nbytes / 10


@pytest.mark.parametrize("name", ["a.npz", "a.h5"])
class TestSeveralArrays:
    def test_the_video_is_found_among_labels(self, tmp_path, video, name):
        labels = {"actions": np.arange(12), "boxes": np.ones((12, 9, 4)), "masks": video[..., 0]}
        (clip,) = media.find_clips(save(tmp_path / name, observations=video, **labels))
        np.testing.assert_array_equal(clip.read(), video)

    def test_numbered_arrays_are_episodes(self, tmp_path, video, name):
        path = save(tmp_path / name, **{"episode_10/rgb": video[:5], "episode_2/rgb": video})
        assert [len(clip.read()) for clip in media.find_clips(path)] == [12, 5]

    def test_rivals_must_be_chosen_between(self, tmp_path, video, refusal, name):
        path = save(tmp_path / name, left=video, right=255 - video)
        assert f"choose one, as in {path}:left" in refusal(path)
        assert "no array is called 'up'; it has left" in refusal(f"{path}:up")
        np.testing.assert_array_equal(media.find_clips(f"{path}:right")[0].read(), 255 - video)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.h5"])
def test_bad_files_are_named(tmp_path, video, refusal, name):
    path = save(tmp_path / name, frames=video)
    path.write_bytes(path.read_bytes()[:9000])
    assert refusal(path).startswith(f"{path}: truncated")
    floats = video / 255
    floats[7, 3, 3] = np.nan
    assert refusal(save(path, frames=floats)) == f"{path}, frame 7: the pixels contain NaN"
    assert refusal(save(path, frames=video[0])).startswith(f"{path}: the axes of shape (16, 24, 3)")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_pickles_are_never_loaded(tmp_path, refusal):
    trap = Trap(tmp_path / "sprung")
    for name in ["a.npy", "a.npz"]:
        assert "pickled" in refusal(save(tmp_path / name, frames=np.full((2, 8, 8, 3), trap)))
        assert "arrange them as" in refusal(save(tmp_path / name, frames=np.array([trap, None])))
    (tmp_path / "b.npy").write_bytes(pickle.dumps(trap))
    assert "not a .npy file" in refusal(tmp_path / "b.npy")
    assert not trap.path.exists()


def test_hdf5_never_reads_other_files(tmp_path, video, refusal):
    other = save(tmp_path / "other.h5", frames=video)
    video.tofile(tmp_path / "raw")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["link"] = h5py.ExternalLink(other, "frames")
        storage = [(tmp_path / "raw", 0, video.nbytes)]
        file.create_dataset("external", video.shape, video.dtype, external=storage)
        layout = h5py.VirtualLayout(video.shape, video.dtype)
        layout[:] = h5py.VirtualSource(other, "frames", video.shape)
        file.create_virtual_dataset("virtual", layout)
    assert "no array of its own" in refusal(tmp_path / "a.h5")
