"""Training and evaluating from Python, on the toy config."""

import json
import shutil

import jax
import numpy as np
import pytest

import experiments
from experiments.training.step import INIT_STREAM, stream
from gswm_jax import InputError
from tests.experiments import runs, toy


def train(workdir, **changes):
    dotted = {name.replace("__", "."): value for name, value in changes.items()}
    return experiments.train(runs.config_with(dotted), workdir)


@pytest.fixture
def trained(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "trained")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_outputs(unbroken):
    assert {path.name for path in unbroken.glob("[!.]*")} == {
        *("config.json", "metrics.jsonl", "evaluation.json", "report.html"),
        *("checkpoints", "model.safetensors", "tensorboard"),
    }
    config = json.loads((unbroken / "config.json").read_text())
    assert (config["workdir_format"], config["seed"], config["task"]) == (1, 0, "ToyTask")

    lines, losses = runs.metrics(unbroken), runs.losses(unbroken)
    assert list(losses) == sorted({*range(3, 40, 3), 10, 20, 40})
    assert losses[40] < losses[3]
    assert [line["step"] for line in lines if "loss" not in line] == [8, 10, 16, 20, 24, 32, 40]
    for line in (line for line in lines if "loss" in line):
        assert line["phase"] == ("body", "both", "fine", "fine")[(line["step"] - 1) // 10]
        assert line["loss"] == pytest.approx(line["loss/fit"] + line["loss/decay"], 1e-5)
    error = toy.load(unbroken).errors(np.arange(toy.EVALUATED)).mean()
    assert runs.evaluation(unbroken)["error"] == pytest.approx(error)


def test_the_best_model_outlives_later_checkpoints_and_is_returned(unbroken, tmp_path):
    (aim,) = (
        line["validation/error"]
        for line in runs.metrics(unbroken)[::-1]
        if line["step"] == 24 and "loss" not in line
    )
    model = train(tmp_path, evaluation__aim=aim)
    assert runs.saved_steps(tmp_path) == [24, 36, 40]
    best = runs.weights(runs.checkpoint(tmp_path, 24))
    assert runs.same(runs.exported(tmp_path), best)
    assert np.array_equal(model.variables["params"]["head"], best["params/head"])


def test_raising_steps_trains_on_across_phases(unbroken, tmp_path):
    for steps in (7, 10, 20, 25, 40):  # inside a phase, at a new optimiser, and at a kept one
        train(tmp_path, train__steps=steps)
        assert runs.saved_steps(tmp_path)[-1] == steps
    assert runs.same(runs.checkpoint(tmp_path), runs.checkpoint(unbroken))


def test_a_phase_can_restart_what_it_trains_and_does_so_once(tmp_path):
    still = {"train__phases__fine__restart": True, "train__phases__fine__learning_rate": 1e-9}
    train(tmp_path / "still", **still)
    first = toy.ToyTask(runs.config_with()).init(stream(0, INIT_STREAM))["params"]
    last = runs.weights(runs.checkpoint(tmp_path / "still"))
    np.testing.assert_allclose(last["params/body"], first["body"], atol=1e-6)

    for folder, stops in (("whole", [40]), ("broken", [20, 25, 40])):
        for steps in stops:
            train(tmp_path / folder, train__steps=steps, train__phases__fine__restart=True)
    assert runs.same(*(runs.checkpoint(tmp_path / folder) for folder in ("whole", "broken")))


def test_a_finished_run_is_only_scored_again(unbroken, trained):
    for steps in (None, 5):
        train(trained, train__steps=steps)
        runs.assert_same_run(trained, unbroken)
    assert runs.saved_steps(trained) == runs.saved_steps(unbroken)


def test_how_a_run_is_watched_and_fitted_in_memory_may_change(trained):
    free = {"steps": 50, "log_every": 5, "steps_per_call": 3, "accumulate": 2, "profile_steps": 2}
    train(trained, evaluation__batch_size=5, **{f"train__{k}": v for k, v in free.items()})
    assert list(runs.losses(trained))[-3:] == [40, 45, 50]
    (trace,) = trained.glob("profile/fine/plugins/profile/*/*.xplane.pb")
    assert b"_steps" in trace.read_bytes()


def test_another_experiment_is_refused_with_what_differs(trained):
    before = contents(trained)
    with pytest.raises(InputError, match=r"model.width is 4 there and 5 here; seed is 0 .* 1 here"):
        train(trained, seed=1, model__width=5)
    with pytest.raises(InputError, match="the config is 'toy' there and 'other' here"):
        train(trained, name="other")
    assert contents(trained) == before


def test_a_run_from_before_a_field_existed_goes_on(unbroken, trained):
    stored = json.loads((trained / "config.json").read_text())
    del stored["train"]["init_from"], stored["train"]["phases"]["fine"]["clips"]
    (trained / "config.json").write_text(json.dumps(stored))
    train(trained)
    runs.assert_same_run(trained, unbroken)


def test_later_phases_are_compiled_once_while_the_one_before_trains(tmp_path, caplog):
    jax.config.update("jax_log_compiles", True)  # its context manager holds for one thread
    try:
        train(tmp_path)
    finally:
        jax.config.update("jax_log_compiles", False)
    compiled = [r for r in caplog.records if r.message.startswith("Finished XLA compilation")]
    ahead = [r.message.split()[4] for r in compiled if r.threadName.startswith("compiler")]
    steps = [r.threadName for r in compiled if r.message.split()[4] in ahead]
    assert steps == ["MainThread", "compiler_0", "compiler_0"]


def test_a_model_without_checkpoints_is_not_trained_over(trained):
    shutil.rmtree(trained / "checkpoints")
    with pytest.raises(InputError, match="no checkpoint to go on from"):
        train(trained)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("report.html", "mine", "holds report.html but no config.json"),
        ("config.json", '{"mine": 1}', "not written by a run"),
        ("config.json", '{"workdir_format": 2}', "format 2; upgrade"),
    ],
)
def test_files_of_another_origin_are_left_alone(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        train(tmp_path)
    with pytest.raises(InputError, match="is a file, not a folder"):
        train(tmp_path / name)
    assert (tmp_path / name).read_text() == text


def test_a_mistake_in_a_late_phase_is_refused_first_and_can_be_mended(tmp_path):
    with pytest.raises(InputError, match=r"train.phases.fine.trainable matches no parameter"):
        train(tmp_path, train__phases__fine__trainable=("haed",))
    train(tmp_path, train__steps=1)
    assert runs.saved_steps(tmp_path) == [1]


def test_init_from_starts_at_another_runs_model_and_only_once(trained, tmp_path):
    workdir, changes = tmp_path / "tuned", {"train__init_from": str(trained)}
    train(workdir, train__steps=3, **changes)
    # The first phase leaves the head alone.
    assert np.array_equal(*(runs.exported(run)["params/head"] for run in (workdir, trained)))
    with pytest.raises(InputError, match=r"another architecture: params/body needs shape \(3, 5\)"):
        train(tmp_path / "wide", model__width=5, **changes)
    shutil.rmtree(trained)
    train(workdir, train__steps=4, **changes)
    assert list(runs.losses(workdir)) == [3, 4]


def test_evaluating_scores_the_workdirs_model_or_any_other(unbroken, trained, tmp_path):
    (trained / "evaluation.json").unlink()
    assert experiments.evaluate(runs.TOY, trained) == runs.evaluation(unbroken)
    runs.assert_same_run(trained, unbroken)

    other = tmp_path / "other.safetensors"
    toy.Model({**toy.load(trained).variables, "batch_stats": {"mean": np.ones(4)}}).save(other)
    assert experiments.evaluate(runs.TOY, tmp_path / "new", str(other)) != runs.evaluation(trained)
    assert (tmp_path / "new/report.html").exists()
    with pytest.raises(InputError, match="holds another model's results"):
        experiments.evaluate(runs.TOY, trained, str(other))
    with pytest.raises(InputError, match=r"other data: data\.name is 'sines' there and 'waves'"):
        experiments.evaluate(runs.config_with({"data.name": "waves"}), trained)
