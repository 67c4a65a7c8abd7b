import dataclasses
import json

import chex
import numpy as np
import pytest
import safetensors.numpy

import gswm_jax
from gswm_jax import InputError
from gswm_jax.models import gswm
from gswm_jax.models.gswm.interaction import PairwiseInteraction
from tests.trained import untrained


@pytest.fixture
def path(tmp_path):
    untrained.model().with_stride(3).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def refusal(source, **arguments):
    with pytest.raises(InputError) as caught:
        gswm_jax.load(source, **arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def rewrite(path, config=(), tensors=(), **fields):
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["gswm_jax"]) | fields
    header["config"] |= config
    arrays = safetensors.numpy.load_file(path) | dict(tensors)
    safetensors.numpy.save_file(arrays, path, {"gswm_jax": json.dumps(header)})


def test_a_file_and_its_workdir_give_the_model_back(path):
    for source in (path, str(path.parent)):
        loaded = gswm_jax.load(source)
        assert loaded.network == untrained.model().network
        assert loaded.frame_stride == 3
        chex.assert_trees_all_equal(loaded.variables, untrained.model().variables)


def test_a_file_of_format_1_opens_without_the_later_settings(path):
    later = ("momentum", "depth_decay", "colour_tolerance", "select_first", "twin_overlap")
    config = {k: v for k, v in dataclasses.asdict(untrained.CONFIG).items() if k not in later}
    header = {"format_version": 1, "kind": "gswm", "config": config, "frame_stride": 1}
    arrays = safetensors.numpy.load_file(path)
    safetensors.numpy.save_file(arrays, path, {"gswm_jax": json.dumps(header)})
    assert gswm_jax.load(path).network == untrained.model().network


def test_saving_keeps_an_existing_file(path):
    before = path.read_bytes()
    with pytest.raises(InputError, match="already exists"):
        untrained.model().save(path)
    assert path.read_bytes() == before
    untrained.model().save(path, overwrite=True)
    assert gswm_jax.load(path).frame_stride == 1


def test_a_part_of_ones_own_must_be_supplied(path):
    class Mine(PairwiseInteraction):
        pass

    rewrite(path, config={"interaction": "Mine"})
    assert "'Mine'" in refusal(path) and "`parts`" in refusal(path)
    network = gswm.GSWM(dataclasses.replace(untrained.CONFIG, interaction="Mine"), (Mine,))
    assert gswm_jax.load(path, parts=[Mine]).network == network


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3, "new": 1}, "upgrade gswm-jax"),
        ({"format_version": "1"}, "format_version must be of type int"),
        ({"kind": "other"}, "Unknown kind of model"),
        ({"frame_stride": 0}, "frame_stride must be"),
        ({"config": {"slotz": 3}}, "Did you mean 'config.slots'"),
        ({"config": {"slots": "3"}}, "config.slots must be of type int"),
        ({"config": {"grid": [4]}}, "config.grid must be of type tuple"),
        ({"config": {"sigma": {}}}, "config.sigma.start is missing"),
        ({"config": {"size_step": float("nan")}}, "holds the number NaN"),
        ({"config": {"size_step": 10**400}}, "holds the number 1000"),
        ({"config": {"what_size": 10**9}}, "the limit is 8192"),
        ({"config": {"slots": 256, "frame_size": [1024, 1024]}}, "numbers a frame"),
        ({"config": {"hidden_size": 8192}}, "its config needs float32[8192]"),
        ({"tensors": {"params/spare": np.zeros(1)}}, "needs nothing for 'params/spare'"),
        (
            {"tensors": {"params/prior_memory/embed/bias": np.full(64, np.nan, np.float32)}},
            "holds NaN",
        ),
    ],
)
def test_a_file_is_not_trusted(path, change, message):
    rewrite(path, **change)
    assert message in refusal(path)


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_a_cut_file_is_called_damaged(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    assert refusal(path).startswith(f"{path}: truncated, damaged")


def test_other_sources_are_explained(path, tmp_path):
    assert "only for the authors'" in refusal(path, preset="maze")
    safetensors.numpy.save_file({"weight": np.zeros(1)}, path)
    assert "not a gswm-jax model" in refusal(path)
    path.unlink()
    assert "no such file" in refusal(path)
    assert "has no model.safetensors" in refusal(tmp_path)
    assert "Unknown model 'balls_small'" in refusal("balls_small")
