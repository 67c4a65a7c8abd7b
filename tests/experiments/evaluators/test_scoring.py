import dataclasses
import json
import tracemalloc

import numpy as np
import pytest

from experiments.evaluators import EvaluationConfig, evaluate, validate
from gswm_jax.errors import InputError

CONFIG = EvaluationConfig(tracked_frames=20, observed_frames=4, imagined_steps=12, batch_size=3)
ALL = dataclasses.replace(
    CONFIG,
    evaluators=("tracking", "prediction", "reconstruction", "frames", "segmentation", "corridors"),
)
SAMPLED = dataclasses.replace(CONFIG, samples=2, sampled_steps=16, best_metric="objects_per_frame")


def assert_scores(scores, **expected):
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_the_truth_scores_perfectly_and_beats_repeating_a_frame(oracle, make_episodes):
    scores = evaluate(oracle(), make_episodes(20, 20), ALL)
    assert_scores(scores, mota=1, mota_release=1, med10=0, coverage=1, med10_constant_velocity=0)
    assert_scores(scores, imagined_mse=0, reconstruction_mse=0, psnr10=60, ssim=1)
    assert_scores(scores, foreground_ari=1, foreground_ari_video=1)
    assert_scores(scores, objects_per_frame=2, objects_per_frame_truth=2, full_slots_share=0)
    # After one step each square has changed one channel in two columns of six pixels.
    assert scores["psnr_repeat_last_by_step"][0] == pytest.approx(10 * np.log10(32 * 48 * 3 / 24))
    assert "corridor_share" not in scores


@pytest.mark.parametrize("batch_size", [1, 2, 3, 64])
def test_each_episode_counts_once_whatever_its_length(oracle, make_episodes, batch_size):
    def shift_and_lose(arrays, number):
        arrays["boxes"][..., 0] += 0.24 * number
        arrays["presence"][:, 1] *= number != 4

    config = dataclasses.replace(CONFIG, batch_size=batch_size)
    scores = evaluate(oracle(shift_and_lose), make_episodes(30, 3, 6, 4, 17), config)
    assert_scores(scores, tracked_episodes=5, true_objects=2 * (20 + 3 + 6 + 4 + 17), misses=17)
    assert_scores(scores, imagined_episodes=3, coverage=5 / 6)
    assert scores["med_by_step"] == pytest.approx([0.04 / 5] * 2 + [0.02 / 3] * 10, abs=1e-6)


def test_the_model_runs_once_a_protocol_on_one_shape(oracle, make_episodes):
    model = oracle()
    evaluate(model, make_episodes(20, 19, 18, 17), ALL)
    batch = [("track", (3, 20, 32, 48, 3)), ("imagine", (3, 4, 32, 48, 3), 12, None, "first")]
    assert model.calls == 2 * batch
    assert model.reads.count("frames") == 4
    assert model.seeds == [None, None]


def test_validation_is_short_and_renders_nothing_needlessly(oracle, make_episodes):
    model = oracle()
    config = dataclasses.replace(CONFIG, validation_episodes=2, validation_tracked_frames=5)
    scores = validate(model, make_episodes(30, 30, 30), config)
    assert_scores(scores, tracked_episodes=2, true_objects=20, med10_penalised=0)
    assert not any(isinstance(score, list) for score in scores.values())
    assert set(model.reads) == {"boxes", "presence", "ids"}


def test_without_truth_only_label_free_scores_remain(oracle, make_episodes):
    episodes = make_episodes(20, truth=False)
    scores = evaluate(oracle(), episodes, ALL)
    assert_scores(scores, imagined_mse=0, reconstruction_mse=0, objects_per_frame=2)
    assert not {"mota", "med10", "foreground_ari"} & set(scores)
    with pytest.raises(InputError, match="lacks its truth; use 'imagined_mse'"):
        validate(oracle(), episodes, ALL)


@pytest.mark.parametrize(("presence", "objects", "full"), [(0, 0, 0), (1, 3, 1)])
def test_collapse_shows_without_truth(oracle, make_episodes, presence, objects, full):
    model = oracle(lambda arrays, _: arrays["presence"].fill(presence))
    scores = evaluate(model, make_episodes(9, truth=False), CONFIG)
    assert scores == {"tracked_episodes": 1, "objects_per_frame": objects, "full_slots_share": full}


def test_a_diverged_model_and_short_episodes_give_none_never_nan(oracle, make_episodes):
    def diverge(arrays, _):
        for name in ("boxes", "presence", "frames"):
            arrays[name].fill(np.nan)

    diverged = evaluate(oracle(diverge), make_episodes(20), ALL)
    assert_scores(diverged, mota=0, med10=None, med10_penalised=5, coverage=0, imagined_mse=None)
    short = evaluate(oracle(), make_episodes(4), ALL)
    assert_scores(short, mota=1, imagined_episodes=0, coverage=None, psnr=None)
    assert json.loads(json.dumps([diverged, short], allow_nan=False)) == [diverged, short]


def test_a_new_id_in_the_same_slot_is_a_switch(oracle, make_episodes):
    def rename(arrays, _):
        arrays["ids"][10:, 0] = 9

    scores = evaluate(oracle(rename), make_episodes(20), ALL)
    assert_scores(scores, switches=1, foreground_ari=1)
    assert scores["foreground_ari_video"] == pytest.approx(0.75, abs=0.01)


def test_an_object_that_arrives_unseen_is_not_a_missed_prediction(oracle, make_episodes):
    (episode,) = make_episodes(20)
    episode["present"] = np.arange(20)[:, None] >= [0, 4]
    model = oracle(lambda arrays, _: arrays["presence"][:, 1].fill(0))
    assert_scores(evaluate(model, [episode], CONFIG), coverage=1, med10_penalised=0)


def test_corridors(oracle, make_episodes):
    (episode,) = make_episodes(20)
    episode["corridors"] = np.array([[True, False, False], [True, True, True]])
    config = dataclasses.replace(SAMPLED, evaluators=("corridors",))
    scores = evaluate(oracle(), [episode], config)
    # The upper square starts at x = 8 and meets the wall at x = 16.
    assert scores["corridor_share_by_step"] == [1] * 8 + [0.5] * 8
    assert_scores(scores, agents_in_corridor=1, distance_travelled=15 * 0.75, speed_share=1)

    def stand_still(arrays, _):
        arrays["boxes"][:] = arrays["boxes"][0]

    scores = evaluate(oracle(stand_still), [episode], config)
    assert_scores(scores, corridor_share=1, speed_share=0, sample_spread=0)


def test_modes_are_read_at_the_last_true_frame_with_new_noise_each_batch(oracle, make_episodes):
    def branch(arrays, number):
        arrays["boxes"][4, 0, :2] = [(7, 7, 57, 32)[number] * 48 / 64, 57 * 32 / 64]

    model = oracle(branch)
    config = dataclasses.replace(SAMPLED, evaluators=("modes",))
    scores = evaluate(model, make_episodes(9, 9, 9, 9), config)
    assert_scores(scores, mode_left=0.5, mode_right=0.25, mode_neither=0.25, mode_rarer=0.25)
    assert len(set(model.seeds)) == 2


def test_memory_does_not_grow_with_the_split(oracle, make_episodes):
    def peak(count):
        episodes = make_episodes(20) * count
        tracemalloc.start()
        evaluate(oracle(), episodes, CONFIG)
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    assert peak(30) < 1.2 * peak(6)


def test_no_episodes_and_a_model_of_another_frame_size_are_refused(oracle, make_episodes):
    with pytest.raises(InputError, match="no episodes"):
        evaluate(oracle(), [], CONFIG)
    halved = oracle(lambda arrays, _: arrays.update(frames=arrays["frames"][:, ::2, ::2]))
    with pytest.raises(InputError, match=r"\(16, 24\).*set data.frame_size"):
        evaluate(halved, make_episodes(20), ALL)
