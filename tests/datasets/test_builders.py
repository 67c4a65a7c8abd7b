import dataclasses
import importlib.util
import pickle

import jax
import numpy as np
import pytest
import tensorflow_datasets as tfds

from gswm_datasets import DataConfig, open_dataset
from gswm_datasets.builders import BUILDERS
from gswm_jax.errors import InputError

TINY = {"train_episodes": 3, "evaluation_episodes": 1}
CONFIGS = [
    DataConfig("balls_interaction", frame_size=(24, 40), late_arrivals=True, **TINY),
    DataConfig("single_ball", frame_stride=2, **TINY),
    DataConfig("maze", frame_size=(35, 28), **TINY),
    DataConfig("objects_3d", frame_size=(24, 32), **TINY),
]


@pytest.fixture(scope="module", params=CONFIGS, ids=lambda config: config.name)
def sources(request, tmp_path_factory):
    """The config, and its stored and simulated datasets."""
    config = dataclasses.replace(request.param, cache=str(tmp_path_factory.mktemp("cache")))
    return (
        config,
        open_dataset(config),
        open_dataset(dataclasses.replace(config, source="simulator")),
    )


def test_both_sources_give_the_same_episodes(sources):
    _, stored, simulated = sources
    for split in ("train", "validation", "test"):
        for ours, theirs in zip(stored.episodes(split), simulated.episodes(split), strict=True):
            assert ours.keys() == theirs.keys()
            for name in ours:
                np.testing.assert_array_equal(ours[name], theirs[name], strict=True)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="accelerators may round differently")
def test_both_sources_give_the_same_batches(sources):
    def video(dataset):
        clips = dataset.clips(4)
        batch = next(clips.batches(seed=1, first_step=5, batch_size=16, length=4, shard=(1, 2)))
        return np.asarray(clips.to_video(batch))

    np.testing.assert_array_equal(video(sources[1]), video(sources[2]), strict=True)


def test_the_truth_has_the_promised_types_and_agrees_with_itself(sources):
    config, stored, _ = sources
    for episode in stored.episodes("train"):
        present, boxes, labels = episode["present"], episode["boxes"], episode["segmentation"]
        frames, objects = present.shape
        assert {name: (array.dtype, array.shape) for name, array in episode.items()} == {
            "video": (np.uint8, (frames, *config.frame_size, 3)),
            "boxes": (np.float32, (frames, objects, 4)),
            "velocity": (np.float32, (frames, objects, 2)),
            "present": (bool, (frames, objects)),
            "ids": (np.int32, (frames, objects)),
            "segmentation": (np.uint8, (frames, *config.frame_size)),
        } | ({"corridors": (bool, (7, 7))} if config.name == "maze" else {})
        np.testing.assert_array_equal(episode["ids"], np.where(present, np.arange(objects) + 1, 0))
        assert not boxes[~present].any()
        assert not episode["velocity"][~present].any()

        time, row, column = np.nonzero(labels)
        box = boxes[time, labels[time, row, column] - 1]
        assert len(box) > frames
        assert (np.abs(np.c_[column, row] + 0.5 - box[:, :2]) < box[:, 2:] / 2 + 0.1).all()
        # Bounces aside, the velocity is the step to the next frame.
        error = np.abs(np.diff(boxes[..., :2], axis=0) - episode["velocity"][:-1]).max(axis=-1)
        assert (error[present[1:] & present[:-1]] < 1e-3).mean() > 0.7


def test_options_never_share_a_folder(tmp_path):
    options = [
        {},
        {"frame_size": (32, 64)},
        {"frame_size": (64, 32)},
        {"frame_stride": 2},
        {"train_episodes": 200},
        {"evaluation_episodes": 7},
        {"late_arrivals": True},
    ]
    folders = [BUILDERS["balls_occlusion"](data_dir=tmp_path, **each).data_dir for each in options]
    assert len(set(folders)) == len(options)
    assert (
        BUILDERS["balls_occlusion"](data_dir=tmp_path, train_episodes=10_000).data_dir == folders[0]
    )


def test_tfds_knows_the_datasets_by_name(tmp_path):
    assert all(tfds.builder_cls(name) is builder for name, builder in BUILDERS.items())
    source = tfds.data_source("single_ball", split="train", data_dir=tmp_path, builder_kwargs=TINY)
    expected = open_dataset(DataConfig("single_ball", source="simulator")).episodes("train")[2]
    np.testing.assert_equal(source[2], expected)
    np.testing.assert_equal(pickle.loads(pickle.dumps(source))[2], expected)


def test_tfds_load_works_or_says_that_it_needs_tensorflow(tmp_path):
    def load():
        return tfds.load("single_ball", split="train", data_dir=tmp_path, builder_kwargs=TINY)

    if importlib.util.find_spec("tensorflow") is None:
        with pytest.raises(InputError, match=r"needs TensorFlow.*tfds\.data_source"):
            load()
    else:
        episodes = open_dataset(DataConfig("single_ball", "simulator", **TINY)).episodes("train")
        np.testing.assert_equal(list(load().as_numpy_iterator()), list(episodes))
