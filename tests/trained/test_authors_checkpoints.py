import collections
import os
import sys
from unittest import mock

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import gswm_jax
from gswm_jax import InputError
from tests.models.gswm import recorded

torch = pytest.importorskip("torch")

PRESET = "balls_interaction"


def save_as_the_authors_did(contents, path):
    """In the format before zip, with every storage marked as lying on a GPU."""
    with mock.patch("torch.serialization.location_tag", return_value="cuda:0"):
        torch.save(contents, path, _use_new_zipfile_serialization=False)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    tensors = recorded.state_dict(PRESET).items()
    weights = collections.OrderedDict((name, torch.from_numpy(array)) for name, array in tensors)
    weights._metadata = collections.OrderedDict({"": {"version": 1}})
    moments = {"step": 9, "exp_avg": torch.zeros(3), "exp_avg_sq": torch.ones(3)}
    optimizer = {"state": {1407: moments}, "param_groups": [{"lr": 1e-4, "params": [1407]}]}
    path = tmp_path_factory.mktemp("authors") / f"{PRESET}.pth"
    contents = {"model": weights, "optimizer": optimizer, "epoch": 2, "global_step": 9}
    save_as_the_authors_did(contents, path)
    assert b"cuda:0" in path.read_bytes() and not path.read_bytes().startswith(b"PK")
    return path


def test_a_checkpoint_tracks_and_imagines_as_the_release_does(checkpoint):
    model, recording = gswm_jax.load(checkpoint, preset=PRESET), recorded.arrays(PRESET)
    with jax.default_matmul_precision("highest"):
        tracks = model.track(recording["video"])
        future = model.imagine(recording["video"], 4, discover="first")
        for result, prefix in ((tracks, "track"), (future, "imagine")):
            order = np.argsort(recording[f"{prefix}/ids"][:, -4:])[..., None]
            where = np.take_along_axis(recording[f"{prefix}/where"][:, -4:], order, axis=2)
            theirs = np.concatenate([32 * (where[..., 2:] + 1), 64 * abs(where[..., :2])], -1)
            ours = np.take_along_axis(result.boxes, np.argsort(result.ids)[..., None], axis=2)
            assert_allclose(ours, theirs, atol=2e-3)
            assert_allclose(result.frames[:, -1], recording[f"{prefix}/last_frame"], atol=3e-3)


@pytest.mark.parametrize(
    ("preset", "message"),
    [
        (None, r"give its preset \('balls_interaction'\)"),
        ("balls_interactoin", "Did you mean 'balls_interaction'"),
        ("single_ball_deter", "does not fit this preset"),
    ],
)
def test_the_preset_must_be_right(checkpoint, preset, message):
    with pytest.raises(InputError, match=message):
        gswm_jax.load(checkpoint, preset=preset)


def test_a_preset_that_fits_but_belies_the_name_is_warned_of(checkpoint, caplog):
    gswm_jax.load(checkpoint, preset="single_ball")
    assert "named after another experiment" in caplog.text


def test_without_torch_the_extra_is_named(checkpoint, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"gswm-jax\[torch\]"):
        gswm_jax.load(checkpoint, preset=PRESET)


@pytest.mark.parametrize("kept", [0, 300, 1_000_000])
def test_a_cut_checkpoint_is_called_damaged(checkpoint, tmp_path, kept):
    (tmp_path / "cut.pth").write_bytes(checkpoint.read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        gswm_jax.load(tmp_path / "cut.pth", preset=PRESET)


def test_code_in_a_checkpoint_is_not_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    save_as_the_authors_did({"model": MakesAFolder()}, tmp_path / "code.pth")
    with pytest.raises(InputError, match="would run code"):
        gswm_jax.load(tmp_path / "code.pth", preset=PRESET)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "message"), [("weight", "not a checkpoint of G-SWM"), ("fg_module.x", "GiB")]
)
def test_other_tensors_are_refused(tmp_path, name, message):
    save_as_the_authors_did({name: torch.zeros(1).expand(2**20, 2**20)}, tmp_path / "other.pth")
    with pytest.raises(InputError, match=message):
        gswm_jax.load(tmp_path / "other.pth", preset=PRESET)
