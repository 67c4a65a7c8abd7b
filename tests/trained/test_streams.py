import dataclasses

import chex
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gswm_jax import InputError
from gswm_jax.models import gswm
from gswm_jax.trained import VideoModel, cores
from tests.trained import untrained
from tests.trained.untrained import video


@pytest.mark.parametrize("stride", [1, 3])
def test_a_stream_gives_what_the_whole_clip_does(stride):
    model, clip = untrained.model().with_stride(stride), video(8, size=(40, 50))
    tracks, state = model.track(clip), model.start()
    for index, frame in enumerate(clip):
        state, now = model.step(state, frame)
        assert_array_equal(now.boxes, tracks.boxes[index // stride])
        assert now.frame_number == tracks.frame_numbers[index // stride]
    chex.assert_trees_all_equal(state, model.observe(clip), tracks.state)
    assert_array_equal(model.imagine(state, 3).boxes, model.imagine(clip, 3).boxes)


def test_frames_encoded_together_and_a_batch_in_parts_change_only_rounding(monkeypatch):
    monkeypatch.setattr(cores, "count_parts", lambda shape: 2)
    config = dataclasses.replace(
        untrained.model().config,
        image_encoder="ResNetEncoder",
        background=True,
        frame_size=(16, 16),
        grid=(2, 2),
    )
    network = gswm.GSWM(config)
    model = VideoModel(network, jax.jit(network.init)(jax.random.key(0)), frame_stride=2)
    clips = video(8, 11, size=(16, 16))  # 4 frames at once, then 2 and padding
    tracks, state = model.track(clips, seed=1), model.start(8, seed=1)
    for time in range(11):
        state, now = model.step(state, clips[:, time])
        assert_allclose(now.features, tracks.features[:, time // 2], atol=1e-3)
        assert_array_equal(now.frame_number, tracks.frame_numbers[:, time // 2])
    chex.assert_trees_all_close(state, tracks.state, atol=1e-3)
    assert_allclose(model.imagine(state, 10).boxes, model.rollout(state, 10).boxes, atol=1e-2)


def test_a_sampled_stream_runs_inside_a_users_scan():
    model, clips = untrained.model(), video(2, 4)

    @jax.jit
    def follow(frames):
        return jax.lax.scan(model.step, model.start(2, seed=3), frames)[1].boxes

    boxes = follow(clips.swapaxes(0, 1) / np.float32(255)).swapaxes(0, 1)
    assert_allclose(boxes, model.track(clips, seed=3).boxes, atol=1e-3)
    assert abs(boxes - model.track(clips).boxes).max() > 0.1


def test_one_environment_is_reset_alone():
    model, clips = untrained.model(), video(2, 5)
    state = model.reset(model.observe(clips[:, :3], discover="first"), [False, True])
    for time in (3, 4):
        state, now = model.step(state, clips[:, time])
    assert now.frame_number.tolist() == [4, 1]
    assert_array_equal(now.features[0], model.track(clips, "first").features[0, -1])
    assert_array_equal(now.features[1], model.track(clips[:, 3:], "first").features[1, -1])


def test_a_rollout_is_what_is_imagined():
    model = untrained.model()
    state = model.observe(video(3))
    assert_array_equal(model.rollout(state, 16).boxes, model.imagine(state, 16).boxes)


def test_misuse_is_named():
    model = untrained.model()
    with pytest.raises(InputError, match=r"shape \[2, height, width, channels\]"):
        model.step(model.start(2), video())
    with pytest.raises(InputError, match="Inside jit"):
        jax.jit(model.step)(model.start(), video(size=(32, 32)))
    with pytest.raises(InputError, match="use `step`"):
        jax.jit(model.track)(video(2))
    with pytest.raises(InputError, match="not a ndarray"):
        model.step(video(), model.start())
    with pytest.raises(InputError, match="done must have shape"):
        model.reset(model.start(2), [True] * 3)
