import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gswm_datasets.readers.splitting import as_episodes, divide


def divided(lengths):
    return divide([f"{index}.mp4" for index in range(len(lengths))], lengths)


@pytest.mark.parametrize(
    ("lengths", "train", "held_out"),
    [
        ([28], 12, [8]),
        ([100], 60, [20]),
        ([3000], 2400, [100] * 3),
        ([8] * 3, 8, [8]),
        ([100] * 60, 4800, [100] * 6),
        ([30] * 5000, 138_000, [30] * 200),
        ([10**6], 960_000, [100] * 200),
    ],
)
def test_usual_collections(lengths, train, held_out):
    division = divided(lengths)
    assert sum(span.length for span in division["train"]) == train
    for split in ("validation", "test"):
        assert [span.length for span in as_episodes(division[split])] == held_out


def test_many_clips_are_held_out_whole_and_from_all_over():
    division = divided(np.random.default_rng(0).integers(20, 300, 100).tolist())
    train, validation, test = (
        {span.clip for span in division[split]} for split in ("train", "validation", "test")
    )
    assert len(train) + len(validation) + len(test) == 100
    assert min(test) < 50 < max(test)


@settings(max_examples=300)
@given(st.lists(st.integers(1, 30) | st.integers(1, 2000), min_size=1, max_size=30))
def test_every_frame_is_in_exactly_one_split(lengths):
    division = divided(lengths)
    if division is None:
        assert max(lengths) < 28
        assert sum(length >= 8 for length in lengths) < 3
        return
    uses = [np.zeros(length, int) for length in lengths]
    for split, spans in division.items():
        assert spans
        for clip, start, length in as_episodes(spans):
            assert (1 if split == "train" else 8) <= length <= 100
            assert 0 <= start <= lengths[clip] - length
            uses[clip][start : start + length] += 1
    assert (np.concatenate(uses) == 1).all()
    assert max(span.length for span in division["train"]) >= min(12, max(lengths))
    if sum(lengths) >= 100:
        assert sum(span.length for span in division["train"]) >= 0.6 * sum(lengths)
