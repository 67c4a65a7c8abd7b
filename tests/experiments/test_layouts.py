"""The real models, through the real command, on each layout and from both sources of data."""

import shutil
import signal

import numpy as np
import pytest

from tests.experiments import runs

# docs/scaling.md states these.
LOSS_TOLERANCE = 1e-5
WEIGHT_TOLERANCE = 1e-2  # of the distance that the last step moved them
SIMULATOR, TFDS = "--config.data.source=simulator", "--config.data.source=tfds"


def distance(first, second, kind):
    names = [name for name in first if name.startswith(f"variables.{kind}")]
    return np.sqrt(sum(((first[name] - second[name]) ** 2).sum() for name in names))


def assert_close(workdir, reference):
    assert list(runs.losses(workdir)) == [1, 2, 3]
    assert runs.losses(workdir) == pytest.approx(runs.losses(reference), rel=LOSS_TOLERANCE)
    found, (before, after) = (
        runs.checkpoint(workdir),
        (runs.checkpoint(reference, s) for s in (2, 3)),
    )
    for kind in ("params", "batch_stats"):
        assert distance(found, after, kind) <= WEIGHT_TOLERANCE * distance(before, after, kind)


def train_on_each_layout(folder, **options):
    one, four, hosts = (folder / name for name in ("one", "four", "hosts"))
    runs.run(one, SIMULATOR, **options)
    # Compiling is dear, so this run also shows that rematerialising changes nothing.
    runs.run(four, SIMULATOR, "--config.model.remat=True", devices=4, **options | {"SCORED": ""})
    with runs.two_hosts(hosts, TFDS, **options) as processes:
        for process in processes:
            process.finish()
    assert_close(four, one)
    assert_close(hosts, one)
    return one, hosts


def test_gswm_with_batch_norm_does_not_depend_on_the_layout(tmp_path):
    one, _ = train_on_each_layout(tmp_path, **runs.tiny("batch_norm"))
    assert distance(runs.checkpoint(one, 2), runs.checkpoint(one, 3), "batch_stats") > 0


def test_gmioo_its_scores_and_its_checkpoints_do_not_depend_on_the_layout(tmp_path):
    options = runs.tiny("gmioo")
    one, hosts = train_on_each_layout(tmp_path, SCORED=1, **options)
    scores, expected = runs.evaluation(hosts), runs.evaluation(one)
    assert scores["images"] == np.sum(scores["count_confusion"]) == 7
    for name in ("loss", "log_likelihood", "layer_mse"):
        assert scores[name] == pytest.approx(expected[name], rel=1e-4)

    moved = shutil.copytree(hosts, tmp_path / "moved")
    shutil.rmtree(moved / "checkpoints/3")
    assert "Resuming from step 2." in runs.run(moved, SIMULATOR, **options)
    assert_close(moved, one)


def test_a_killed_gswm_run_ends_as_an_unbroken_one(tmp_path):
    """In the forecast phase, a new process tracks the clips again with a prior that has moved."""
    unbroken, broken, options = tmp_path / "unbroken", tmp_path / "broken", runs.tiny("phases")
    runs.run(unbroken, **options)
    for step in (4, 10):
        moment = f"os.rename checkpoints/{step}$ 1"
        runs.run(broken, code=-signal.SIGKILL, KILL_AT=moment, **options)
    assert "Resuming from step 8." in runs.run(broken, **options)
    runs.assert_same_run(broken, unbroken)
    assert all(line.get("gradient_norm", 1) > 0 for line in runs.metrics(broken))
    assert runs.metrics(broken)[-2]["loss/position"] > 0


def test_a_killed_gmioo_run_on_tfds_ends_as_an_unbroken_one(tmp_path):
    unbroken, broken, options = tmp_path / "unbroken", tmp_path / "broken", runs.tiny("gmioo")
    stored, moment = "--config.data.source=tfds", "os.rename checkpoints/3$ 1"
    runs.run(unbroken, stored, **options)
    runs.run(broken, stored, code=-signal.SIGKILL, KILL_AT=moment, **options)
    assert "Resuming from step 2." in runs.run(broken, stored, **options)
    runs.assert_same_run(broken, unbroken)
