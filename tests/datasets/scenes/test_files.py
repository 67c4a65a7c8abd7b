import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from gswm_datasets import SceneDataConfig, open_scenes
from gswm_jax.errors import InputError

SPLITS = ("train", "validation", "test")


def opened(path, cache, **fields):
    return open_scenes(
        SceneDataConfig("images", path=str(path), cache=str(cache), frame_size=(8, 12), **fields)
    )


def levels(data):
    """Each image is flat, so its level names it."""
    return [[int(scene["video"].max()) for scene in data.episodes(split)] for split in SPLITS]


def flat(values, channels=3):
    return np.uint8(values)[:, None, None, None] * np.ones((16, 16, channels), np.uint8)


def test_a_folder_as_people_save_it_gives_each_image_once(tmp_path):
    folder = tmp_path / "pictures"
    (folder / "more").mkdir(parents=True)
    names = ["1.png", "01.PNG", "cat.bmp", "more/img 2.png", "more/img 10.tif", ".hidden.png"]
    for index, name in enumerate(names, 1):
        picture = Image.new("RGB", (10 * index, 20), (10 * index,) * 3)
        picture.convert(("RGB", "L", "RGBA")[index % 3]).save(folder / name)
    (folder / "labels.txt").write_text("cat")
    data = opened(folder, tmp_path / "cache")

    train, validation, test = levels(data)
    assert sorted(train + validation + test) == [10, 20, 30, 40, 50]
    assert data.four_objects() is None
    clips = data.clips(1)
    batch = next(clips.batches(seed=0, first_step=0, batch_size=64, length=1, shard=(0, 1)))
    assert batch.shape == (64, 1, 8, 12, 3) and set(np.unique(batch)) == set(train)


@settings(max_examples=5)
@given(st.integers(3, 60))
def test_an_array_is_divided_whatever_the_limits(tmp_path_factory, count):
    folder = tmp_path_factory.mktemp("array")
    np.save(folder / "images.npy", flat(range(2, count + 2)))
    whole = levels(opened(folder / "images.npy", folder))
    assert all(whole) and sorted(np.concatenate(whole)) == list(range(2, count + 2))
    limited = opened(folder / "images.npy", folder, train_images=1, evaluation_images=1)
    assert levels(limited) == [split[:1] for split in whole]


@pytest.mark.parametrize("channels", [1, 3])
def test_the_authors_file_keeps_its_own_splits(tmp_path, channels):
    splits = {"train": [10, 20, 30], "valid": [40], "test": [50, 60]}
    with h5py.File(tmp_path / "shapes.H5", "w") as file:
        for name, values in splits.items():
            file[f"{name}/image"] = flat(values, channels)
    assert levels(opened(tmp_path / "shapes.H5", tmp_path)) == list(splits.values())


def test_too_few_images_and_damaged_files_are_named(tmp_path):
    folder = tmp_path / "pictures"
    folder.mkdir()
    Image.new("RGB", (9, 9)).save(folder / "a.png")
    with pytest.raises(InputError, match="it has 1 image"):
        opened(folder, tmp_path / "cache")
    for name, path in [("b.png", folder), ("c.h5", folder / "c.h5")]:
        (folder / name).write_bytes(b"not a picture")
        with pytest.raises(InputError, match=f"{name}: truncated, damaged"):
            opened(path, tmp_path / "cache")
