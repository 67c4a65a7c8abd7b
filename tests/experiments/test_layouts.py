"""The real models, through the real command, on each layout and from both sources of data."""

import shutil
import signal

import numpy as np
import pytest

from tests.experiments import runs

# docs/scaling.md states these.
LOSS_TOLERANCE = 1e-4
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
        print(
            workdir.name,
            kind,
            distance(found, after, kind) / (distance(before, after, kind) or 1),
            max(abs(runs.losses(workdir)[s] / runs.losses(reference)[s] - 1) for s in (1, 2, 3)),
        )
        assert distance(found, after, kind) <= WEIGHT_TOLERANCE * distance(before, after, kind)


@pytest.mark.parametrize("variant", ["batch_norm", "gmioo"])
def test_the_layout_does_not_matter(tmp_path, variant):
    one, four, hosts, moved = (tmp_path / name for name in ("one", "four", "hosts", "moved"))
    options = runs.tiny(variant)
    runs.run(one, SIMULATOR, SCORED=1, **options)
    # Compiling is dear, so this run also shows that rematerialising changes nothing.
    runs.run(four, SIMULATOR, "--config.model.remat=True", devices=4, **options)
    assert_close(four, one)

    with runs.two_hosts(hosts, TFDS, SCORED=1, **options) as processes:
        for process in processes:
            process.finish()
    assert_close(hosts, one)
    scores, expected = (
        {k: v for k, v in runs.evaluation(run).items() if isinstance(v, int | float)}
        for run in (hosts, one)
    )
    assert scores.get("tracked_episodes", scores.get("images")) == 7
    assert scores == pytest.approx(expected, rel=1e-2, abs=1e-3)

    shutil.copytree(hosts, moved, ignore=shutil.ignore_patterns("3"))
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
