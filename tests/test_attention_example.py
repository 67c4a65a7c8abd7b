import json
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from ml_collections import ConfigDict
from numpy.testing import assert_allclose

import experiments
import gswm_jax
from examples import attention
from experiments.configs.base import phase
from gswm_jax.models import gswm

EXAMPLE = attention.__file__


def test_the_example_trains_and_its_model_reloads_given_the_class(tmp_path):
    config = experiments.get_config(EXAMPLE)
    config.data.update(train_episodes=4, evaluation_episodes=2)
    config.evaluation.update(tracked_frames=4, imagined_steps=10, figure_episodes=0, batch_size=2)
    config.train.batch_size = 2
    config.train.phases = ConfigDict({"follow": phase(2, 1e-3, length=2)})
    trained = experiments.train(config, tmp_path)

    lines = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    line = next(line for line in lines if "loss" in line)
    terms = {name: value for name, value in line.items() if name.startswith("loss/")}
    assert terms["loss/steady_appearance"] > 0
    assert line["loss"] == pytest.approx(sum(terms.values()), rel=1e-5)
    assert "attention" in trained.variables["params"]["prior_memory"]["interaction"]

    with pytest.raises(gswm_jax.InputError, match=r"'AttentionInteraction'.*`parts`"):
        gswm_jax.load(tmp_path)
    copy = Path(tmp_path, "copy.safetensors")
    flags = f"--model={tmp_path}", f"--config={EXAMPLE}", f"--output={copy}"
    subprocess.run([sys.executable, "-m", "experiments.export", *flags], check=True)
    loaded = gswm_jax.load(copy, parts=[attention.AttentionInteraction])
    jax.tree.map(np.testing.assert_array_equal, loaded.variables, trained.variables)


def test_attention_heeds_only_other_objects_that_are_present():
    objects = gswm.Objects.absent(gswm.NARROW, 3).replace(presence=np.array([1.0, 1.0, 0.0]))
    module, is_self = attention.AttentionInteraction(gswm.NARROW), np.eye(3, dtype=bool)

    @jax.jit
    def first_objects_company(hidden):
        actors = gswm.Actors(objects, np.zeros((3, 4))), gswm.Actors(objects, hidden)
        return module.init_with_output(jax.random.key(0), *actors, is_self)[0][0]

    plain = first_objects_company(np.zeros((3, 4)))
    itself, other, absent = (first_objects_company(np.outer(row, np.ones(4))) for row in is_self)
    assert_allclose(itself, plain, atol=1e-6)
    assert_allclose(absent, plain, atol=1e-6)
    assert abs(other - plain).max() > 1e-3
