"""The command line."""

import re

import jax
import pytest

import experiments
from experiments import cluster
from experiments.overrides import apply_overrides
from gswm_jax import InputError
from tests.experiments import runs


def test_a_typo_is_one_line():
    with runs.Process("experiments.main", "--config=quikstart") as process:
        assert (
            process.finish(1) == "error: Unknown config 'quikstart'. Did you mean 'quickstart'?\n"
        )


def test_it_evaluates_a_model_into_a_workdir(unbroken, tmp_path):
    output = runs.run(tmp_path, "--mode=evaluate", f"--model={unbroken}")
    assert runs.evaluation(tmp_path) == runs.evaluation(unbroken)
    assert f"Report: {tmp_path}/report.html" in output
    assert not (tmp_path / "checkpoints").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("smoke:big", "has no variants"), ("missing.py", "does not exist"), (__file__, "defines no")],
    ids=["variant", "missing", "empty"],
)
def test_a_config_that_cannot_be_found_is_named(name, message):
    with pytest.raises(InputError, match=message):
        experiments.get_config(name)


def test_fields_are_overridden_and_other_arguments_passed_on():
    config = experiments.get_config("smoke")
    changes = ["train.steps=7", "model.remat=True", "data.frame_size=(32,48)", "seed=3"]
    rest = apply_overrides(config, ["main", "--workdir=x", *(f"--config.{c}" for c in changes)])
    assert rest == ["main", "--workdir=x"]
    assert (config.train.steps, config.model.remat, config.seed) == (7, True, 3)
    assert config.model.frame_size == (32, 48)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("train.stpes=7", "Did you mean 'train.steps'?"),
        ("steps_per_call=7", "Did you mean 'train.steps_per_call'?"),
        ("train.steps=many", "train.steps=many"),
    ],
)
def test_a_mistyped_field_or_value_is_named(argument, message):
    with pytest.raises(InputError, match=re.escape(message)):
        apply_overrides(experiments.get_config("smoke"), ["main", f"--config.{argument}"])


@pytest.fixture
def joining(monkeypatch):
    """Joins a cluster under these variables, and returns what JAX would have been asked."""
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda **options: calls.append(options))
    monkeypatch.setattr(jax.config, "update", lambda *_: None)

    def join(variables, *fields):
        with monkeypatch.context() as patch:
            patch.setattr(cluster.os, "environ", variables)
            cluster.Cluster(*fields).join()
        return calls

    return join


@pytest.mark.parametrize(
    ("variables", "kind", "methods"),
    [
        ({}, "auto", []),
        ({"SLURM_NTASKS": "8", "SLURM_PROCID": "0"}, "auto", []),  # a batch script, without srun
        ({"SLURM_STEP_NUM_TASKS": "1", "TPU_WORKER_HOSTNAMES": "localhost"}, "auto", []),
        ({"SLURM_STEP_NUM_TASKS": "8"}, "auto", ["slurm"]),
        ({"SLURM_STEP_NUM_TASKS": "8"}, "none", []),
        ({"TPU_WORKER_HOSTNAMES": "a,b"}, "auto", ["gketpu"]),
        ({}, "tpu", ["gcetpu"]),
    ],
)
def test_a_cluster_is_sought_only_where_one_is_declared(joining, variables, kind, methods):
    assert [call["cluster_detection_method"] for call in joining(variables, kind)] == methods


def test_a_coordinator_on_loopback_listens_nowhere_else(joining):
    (call,) = joining({"SLURM_STEP_NUM_TASKS": "8"}, "auto", "127.0.0.1:9", 2, 0)
    assert call["cluster_detection_method"] == "deactivate"
    assert call["coordinator_bind_address"] == "127.0.0.1:9"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (("127.0.0.1:9", 2, None), "go together"),
        (("127.0.0.1", 2, 0), "HOST:PORT"),
        (("127.0.0.1:9", 2, 2), "--process_id must be"),
    ],
)
def test_an_impossible_cluster_is_refused(joining, fields, message):
    with pytest.raises(InputError, match=message):
        joining({}, "auto", *fields)
