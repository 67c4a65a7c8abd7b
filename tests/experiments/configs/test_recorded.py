"""A workdir's config.json as a config. The file beside this one was written by version 0.1.0."""

import json
import shutil
from pathlib import Path

import pytest

from experiments import configs, overrides
from experiments.training.workdir import claim
from gswm_jax.errors import InputError


@pytest.fixture
def old_run(tmp_path):
    (tmp_path / "checkpoints/10").mkdir(parents=True)
    return shutil.copy(Path(__file__).with_name("quickstart_0_1_0.json"), tmp_path / "config.json")


def test_a_run_goes_on_with_its_own_settings_after_its_config_has_changed(old_run):
    with pytest.raises(InputError, match=f"--config={old_run}"):
        claim(old_run.parent, configs.resolve("quickstart"))
    config = configs.get_config(str(old_run))
    overrides.apply_overrides(config, ["", "--config.train.steps=6000"])
    claim(old_run.parent, configs.resolve(config))
    assert config.task(config).model({}).config.interaction == "PairwiseInteraction"
    assert (config.train.steps, config.model.momentum) == (6000, False)


def test_the_record_of_a_config_file_is_not_followed_to_that_file(old_run):
    old_run.write_text(json.dumps(json.loads(old_run.read_text()) | {"name": "mine.py"}))
    with pytest.raises(InputError, match="a config file of your own"):
        configs.get_config(str(old_run))
