import jax
import numpy as np
import pytest

from gswm_datasets import DataConfig, open_dataset, simulated
from gswm_datasets.windows import windows
from gswm_jax.errors import InputError

REQUEST = {"seed": 3, "first_step": 7, "batch_size": 4, "length": 2, "shard": (1, 2)}


def simulator(name="balls_interaction", **options):
    return open_dataset(DataConfig(name, source="simulator", **options))


@pytest.mark.parametrize(
    ("name", "sizes", "frames"),
    [
        ("balls_two_layer_dense", [10_000, 200, 200], 100),
        ("single_ball", [10_000, 100, 100], 9),
        ("maze", [10_000, 100, 100], 99),
        ("objects_3d", [2920, 200, 200], 30),
    ],
)
def test_published_sizes_and_longest_clips(name, sizes, frames):
    dataset = simulator(name)
    assert [len(dataset.episodes(split)) for split in ("train", "validation", "test")] == sizes
    with pytest.raises(InputError, match=f"{name}: .* the longest has {frames}$"):
        dataset.clips(frames + 1)


def test_an_episode_does_not_depend_on_how_many_there_are():
    few = simulator(train_episodes=102).episodes("train")[-1]
    simulated._trajectories.cache_clear()
    many = simulator(train_episodes=777).episodes("train")[101]
    np.testing.assert_equal(few, many)


def test_splits_and_episodes_differ():
    dataset = simulator()
    starts = [
        dataset.episodes(split)[index]["boxes"][0].tobytes()
        for split in ("train", "validation", "test")
        for index in (0, 1, 100)
    ]
    assert len(set(starts)) == 9


def test_indexing_ends_where_the_split_does():
    dataset = simulator(evaluation_episodes=2)
    assert len(list(dataset.episodes("test"))) == 2
    with pytest.raises(IndexError):
        dataset.episodes("test")[2]
    with pytest.raises(InputError, match="Unknown split 'val'"):
        dataset.episodes("val")


def test_clips_are_windows_of_the_training_episodes():
    dataset = simulator(train_episodes=150)
    clips, episodes = dataset.clips(2), dataset.episodes("train")
    video = jax.jit(clips.to_video)(next(clips.batches(**REQUEST)))
    chosen = zip(*next(windows(np.full(150, 100), **REQUEST)), strict=True)
    np.testing.assert_array_equal(video, [episodes[i]["video"][t : t + 2] for i, t in chosen])


def test_accelerators_draw_the_same_clips(monkeypatch):
    clips = simulator(train_episodes=150).clips(3)
    batch = next(clips.batches(**REQUEST | {"length": 3}))
    on_cpu = np.asarray(clips.to_video(batch))
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda clips, cpu, default: default(clips))
    with jax.disable_jit():
        together = np.asarray(clips.to_video(batch))
    np.testing.assert_allclose(together.astype(int), on_cpu, atol=1)


def test_a_stride_skips_frames_and_scales_velocities():
    every, third = (simulator(frame_stride=stride).episodes("test")[0] for stride in (1, 3))
    expected = {name: array[::3] for name, array in every.items()}
    np.testing.assert_equal(third, expected | {"velocity": 3 * expected["velocity"]})


def test_a_square_frame_of_any_size_shows_the_same_episode():
    usual, small = (simulator(frame_size=(side, side)).episodes("test")[0] for side in (64, 24))
    np.testing.assert_allclose(small["boxes"] / 24, usual["boxes"] / 64, atol=1e-5)
