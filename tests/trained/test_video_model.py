import dataclasses
import subprocess
import sys

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gswm_jax import InputError, VideoModel, geometry, media
from gswm_jax.models import gswm
from tests.trained import untrained
from tests.trained.untrained import video


@pytest.fixture
def model():
    return untrained.model()


def test_results_are_those_of_the_pure_functions_over_a_whole_clip(model):
    clip, network = video(2, 5), model.network

    @jax.jit
    def whole(variables, frames):
        state = gswm.initial_state(network, variables, 2)
        state, seen = gswm.observe(network, variables, state, frames)
        _, imagined = gswm.imagine(network, variables, state, 19)
        picture = gswm.render(network, variables, imagined).frame
        return seen.objects.by_slot(), imagined.objects.by_slot(), geometry.from_planar(picture)

    seen, imagined, frames = whole(model.variables, clip / np.float32(255))
    tracks, future = model.track(clip), model.imagine(clip, 19)
    for result, objects in ((tracks, seen), (future, imagined)):
        assert_array_equal(result.ids, objects.id)
        assert_allclose(result.presence, objects.presence, atol=1e-5)
        assert_allclose(result.boxes[..., :2], 32 * (objects.position + 1), atol=1e-3)
        assert_allclose(result.boxes[..., 2:], 64 * abs(objects.size), atol=1e-3)
    assert_allclose(future.frames, frames.clip(0, 1), atol=1e-3)
    assert_allclose(future.velocity[:, 1:], np.diff(future.boxes[..., :2], axis=1), atol=1e-3)


def test_an_example_is_tracked_alike_alone_and_in_a_batch(model):
    clips = video(2, 4)
    assert_allclose(model.track(clips[1]).features, model.track(clips)[1].features, atol=1e-4)


def test_boxes_and_velocity_are_in_the_inputs_pixels(model):
    wide = video(3, size=(96, 256))
    small, large = model.track(media.as_video(wide, (64, 64))), model.track(wide)
    assert_allclose(large.boxes, small.boxes * [4, 1.5, 4, 1.5], rtol=1e-5)
    assert_allclose(large.velocity, small.velocity * [4, 1.5], rtol=1e-5)
    assert model.imagine(wide, 2).input_size == large.input_size == (96, 256)


def test_the_stride_is_applied_and_frames_keep_their_numbers(model):
    clip, strided = video(8), model.with_stride(3)
    tracks, by_hand = strided.track(clip), model.track(clip[::3])
    assert_array_equal(tracks.boxes, by_hand.boxes)
    assert_allclose(tracks.velocity, by_hand.velocity / 3, rtol=1e-5)
    assert tracks.frame_numbers.tolist() == [0, 3, 6]
    assert strided.imagine(clip, 2).frame_numbers.tolist() == [9, 12]


def test_discovering_first_finds_nothing_later(model):
    cells = model.config.cells
    assert model.track(video(6), discover="first").ids.max() < cells
    assert model.track(video(6)).ids.max() >= cells


def test_a_file_is_read_like_its_array(model, tmp_path):
    np.save(tmp_path / "batch.npy", video(2, 3))
    assert_array_equal(model.track(tmp_path / "batch.npy").boxes, model.track(video(2, 3)).boxes)
    np.save(tmp_path / "other.npy", video(3))
    with pytest.raises(InputError, match="3 separate clips"):
        model.track(tmp_path)


def test_samples_differ_and_depend_on_the_seed_alone(model):
    clip = video(3)
    futures = model.imagine(clip, 4, samples=2, seed=0)
    assert futures.boxes.shape == (2, 4, 5, 4)
    assert abs(futures.boxes[0] - futures.boxes[1]).max() > 1e-3
    assert_allclose(model.imagine(clip, 20, 2, seed=0).boxes[:, :4], futures.boxes)
    assert_allclose(model.imagine(clip, 4, 2, seed=jax.random.key(0)).boxes, futures.boxes)
    assert abs(model.imagine(clip, 4, 2, seed=1).boxes - futures.boxes).max() > 1e-3
    assert_array_equal(futures.ids[1, 0], model.track(clip).ids[-1])


def test_new_lengths_sizes_strides_and_equal_models_compile_nothing(model):
    def use(model, clip, discover):
        tracks = model.track(clip, discover)
        return tracks.frames, model.imagine(clip, len(clip), discover=discover).frames

    use(model, video(2), "every")
    twin = VideoModel(gswm.GSWM(dataclasses.replace(model.config)), model.variables, 2)
    with jax.no_tracing():
        frames, _ = use(twin, video(141, size=(20, 30)), "first")
    assert frames.shape == (71, 64, 64, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": 0}, "steps must be a whole number"),
        ({"steps": 2.5}, "steps must be a whole number"),
        ({"samples": 2}, "needs a seed"),
        ({"seed": -1}, "seed must be"),
        ({"discover": "frist"}, "Did you mean 'first'"),
        ({"steps": 10**6, "samples": 10**4, "seed": 0}, "GiB"),
        ({"video": video(0)}, "empty"),
        ({"video": "missing.mp4"}, "no such file"),
    ],
)
def test_bad_arguments_are_named(model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.imagine(**{"video": video(2), "steps": 1} | arguments)


def test_importing_loads_no_heavy_library():
    heavy = ["tensorflow_datasets", "torch", "av", "matplotlib", "scipy.optimize", "h5py"]
    code = f"import sys, gswm_jax; gswm_jax.load; print(sorted(set({heavy}) & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
