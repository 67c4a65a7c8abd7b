import collections
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gswm_datasets.windows import windows
from gswm_jax.errors import InputError


def take(lengths, steps=3, **options):
    """[step, (episode, start), example]"""
    options = {"seed": 0, "first_step": 0, "batch_size": 12, "length": 3, "shard": (0, 1)} | options
    return np.array(list(itertools.islice(windows(np.array(lengths), **options), steps)))


@settings(max_examples=50)
@given(
    lengths=st.lists(st.integers(0, 20), max_size=6).map(lambda lengths: [*lengths, 3]),
    seed=st.integers(0, 2**40),
    shards=st.sampled_from([1, 2, 3, 12]),
)
def test_windows_fit_and_survive_sharding_and_resuming(lengths, seed, shards):
    whole = take(lengths, seed=seed)
    assert (whole[:, 1] >= 0).all()
    assert (whole[:, 1] + 3 <= np.array(lengths)[whole[:, 0]]).all()
    parts = [take(lengths, 2, seed=seed, first_step=1, shard=(i, shards)) for i in range(shards)]
    np.testing.assert_array_equal(np.concatenate(parts, axis=-1), whole[1:])


def test_every_window_is_equally_likely():
    episode, start = take([4, 2, 3, 5], steps=1, batch_size=6000)[0]
    counts = collections.Counter(zip(episode, start, strict=True))
    assert set(counts) == {(0, 0), (0, 1), (2, 0), (3, 0), (3, 1), (3, 2)}
    assert all(900 < count < 1100 for count in counts.values())


def test_seeds_and_steps_give_different_batches():
    batches = np.concatenate([take([100] * 50, seed=seed) for seed in range(3)])
    assert len(np.unique(batches, axis=0)) == 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 6}, "clips of 6 frames, but the longest has 5"),
        ({"length": 0}, "at least 1 frame"),
        ({"shard": (0, 5)}, "12 cannot be split evenly into 5"),
        ({"shard": (2, 2)}, "no shard 2"),
        ({"seed": -1}, "negative"),
    ],
)
def test_impossible_requests(options, message):
    with pytest.raises(InputError, match=message):
        take([5], **options)
