"""What goes wrong on one machine, with real processes and the toy config."""

import random
import shutil
import signal
import time

import numpy as np
import orbax.checkpoint as ocp
import pytest

import experiments
from gswm_jax import InputError
from tests.experiments import runs


def assert_the_model_is_a_kept_checkpoints(workdir):
    if (workdir / "model.safetensors").exists():
        # Going back from the latest stops short of one that was being removed.
        kept = (runs.checkpoint(workdir, step) for step in reversed(runs.saved_steps(workdir)))
        assert any(runs.same(runs.weights(arrays), runs.exported(workdir)) for arrays in kept)


def test_kills_at_the_worst_moments_lose_nothing(unbroken, tmp_path):
    for moment in (
        r"os.rename checkpoints/8$ 1",  # the checkpoint is written, and not yet named
        r"os.rename model.safetensors 2",  # the checkpoint at a phase's end is, and not its model
        r"os.remove . 4",  # an old checkpoint is half removed
        r"os.rename checkpoints/24$ 1",
    ):
        runs.run(tmp_path, code=-signal.SIGKILL, KILL_AT=moment)
        assert_the_model_is_a_kept_checkpoints(tmp_path)
    assert "warning" not in runs.run(tmp_path)
    runs.assert_same_run(tmp_path, unbroken)
    for folder in (".", "checkpoints"):
        left, expected = (
            {p.name for p in (run / folder).iterdir()} for run in (tmp_path, unbroken)
        )
        assert left == expected


def test_kills_at_random_moments_lose_nothing(unbroken, tmp_path):
    chance = random.Random(0)
    for step in (4, 16):
        with runs.start(tmp_path, TOY_WAITS_AT=step + 12) as process:
            process.wait_for(lambda step=step: max(runs.saved_steps(tmp_path), default=0) >= step)
            time.sleep(chance.uniform(0, 0.3))
        assert_the_model_is_a_kept_checkpoints(tmp_path)
    experiments.train(runs.TOY, tmp_path)
    runs.assert_same_run(tmp_path, unbroken)


def test_resuming_mends_a_model_that_the_last_kill_left_behind(unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.safetensors").write_text("an earlier one")
    experiments.train(runs.TOY, tmp_path)
    runs.assert_same_run(tmp_path, unbroken)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_and_until_then_the_workdir_is_taken(tmp_path, number):
    rare = {f"train.{name}_every": 10**8 for name in ("checkpoint", "validate", "log")}
    with runs.start(
        tmp_path, runs.ENDLESS, *(f"--config.{k}={v}" for k, v in rare.items())
    ) as process:
        process.wait_for(lambda: 20 in runs.saved_steps(tmp_path))  # the end of a phase
        with pytest.raises(InputError, match="Another run is using the workdir"):
            experiments.train(runs.TOY, tmp_path)
        process.send_signal(number)
        output = process.finish(130)
    step = runs.saved_steps(tmp_path)[-1]
    assert output.endswith(f"Saved step {step}. The same command goes on from there.\n")
    assert runs.checkpoint(tmp_path)["step"] == step


def test_a_few_bad_steps_are_skipped_and_said(tmp_path, capsys):
    config = runs.config_with({"model.fault": "gradient", "model.fault_steps": (21, 24)})
    experiments.train(config, tmp_path)
    assert "step 24: 100% of the last steps were not finite" in capsys.readouterr().err
    assert [line["step"] for line in runs.metrics(tmp_path) if line.get("skipped")] == [24]
    assert all(np.isfinite(array).all() for array in runs.checkpoint(tmp_path).values())


@pytest.mark.parametrize(
    ("fault", "cause"), [("loss", "loss/decay"), ("gradient", "The gradient of loss/decay")]
)
def test_a_run_of_bad_steps_stops_training_and_names_the_term(unbroken, tmp_path, fault, cause):
    flags = f"--config.model.fault={fault}", "--config.model.fault_steps=(20,99)"
    output = runs.run(tmp_path, *flags, code=1)
    assert output.splitlines()[-1].startswith(
        f"error: {cause} was not finite in the 20 steps up to 40"
    )
    assert runs.same(runs.exported(tmp_path), runs.weights(runs.checkpoint(tmp_path)))
    assert all(np.isfinite(array).all() for array in runs.checkpoint(tmp_path).values())
    errors = {line["step"]: line.get("validation/error") for line in runs.metrics(tmp_path)}
    assert errors[20] == errors[32]


def test_running_out_of_memory_names_the_settings(tmp_path):
    output = runs.run(tmp_path, "--config.model.fault=memory", code=1)
    message = output.splitlines()[-1]
    assert message.startswith("error: Out of memory in training.")
    assert all(name in message for name in ("train.accumulate", "model.remat", "model.dtype"))


def test_an_uneven_batch_is_refused_before_anything_compiles(tmp_path):
    flags = tmp_path / "new", "--config.train.batch_size=6"
    output = runs.run(*flags, config="smoke", code=1, devices=4, JAX_LOG_COMPILES=1)
    assert output == (
        "error: train.batch_size 6 does not divide among 4 devices; use a multiple of 4.\n"
    )
    assert not (tmp_path / "new").exists()


def test_a_full_disk_leaves_the_last_checkpoint_and_says_so(tmp_path):
    config = runs.config_with({"model.width": 4096, "train.steps": 8})
    experiments.train(config, tmp_path)
    before = runs.checkpoint(tmp_path)
    # Below the size of one array, since Orbax spreads them over a varying number of files.
    limit = {"LARGEST_FILE": 30_000, "JAX_ENABLE_COMPILATION_CACHE": 0}
    message = runs.run(tmp_path, "--config.model.width=4096", code=1, **limit).splitlines()[-1]
    assert message == (
        f"error: The checkpoint of step 10 could not be written in {tmp_path} (File too large). "
        "Once that is mended, the same command goes on from step 8, which is safe."
    )
    assert {path.name for path in tmp_path.glob("checkpoints/*")} == {"4", "8"}
    assert runs.same(runs.checkpoint(tmp_path), before)
    config.train.steps = 12
    experiments.train(config, tmp_path)
    assert list(runs.losses(tmp_path)) == [3, 6, 8, 9, 10, 12]


def damage(folder, change):
    for path in (path for path in folder.rglob("*") if path.is_file()):
        path.write_bytes(change(path.read_bytes()))


def flip_a_bit(folder):
    """In one array, leaving the files themselves sound."""
    arrays = ocp.PyTreeCheckpointer().restore(folder)
    arrays["variables.params.head"] = np.nextafter(arrays["variables.params.head"], np.float32(9))
    ocp.PyTreeCheckpointer().save(folder, arrays, force=True)


DAMAGE = {
    "cut short": lambda folder: damage(folder, lambda data: data[: len(data) // 2]),
    "emptied": lambda folder: (shutil.rmtree(folder), folder.mkdir()),
    "one bit": flip_a_bit,
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(unbroken, tmp_path, kind, capsys):
    shutil.copytree(unbroken, tmp_path, dirs_exist_ok=True)
    DAMAGE[kind](tmp_path / "checkpoints/40")
    if kind == "cut short":
        output = runs.run(tmp_path)
    else:  # which is quicker
        experiments.train(runs.TOY, tmp_path)
        output = capsys.readouterr().err
    assert f"warning: {tmp_path}/checkpoints/40 is damaged" in output
    assert "Resuming from step 36." in output
    assert (tmp_path / "checkpoints/damaged-40").exists()
    runs.assert_same_run(tmp_path, unbroken)


def test_with_every_checkpoint_damaged_nothing_is_touched(unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path, dirs_exist_ok=True)
    damage(tmp_path / "checkpoints", lambda data: b"")
    with pytest.raises(InputError, match="No checkpoint can be read"):
        experiments.train(runs.TOY, tmp_path)
    assert runs.saved_steps(tmp_path) == runs.saved_steps(unbroken)
    assert runs.metrics(tmp_path) == runs.metrics(unbroken)
    assert runs.same(runs.exported(tmp_path), runs.exported(unbroken))
