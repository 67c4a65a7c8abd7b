"""Two processes of two devices each, on loopback, with the toy config."""

import signal

import chex
import pytest

import experiments
from tests.experiments import runs, toy


def assert_close(workdir, other):
    assert runs.losses(workdir) == pytest.approx(runs.losses(other), rel=1e-4)
    chex.assert_trees_all_close(runs.checkpoint(workdir), runs.checkpoint(other), atol=1e-4)


def test_a_run_moves_between_layouts_and_only_the_leader_writes(unbroken, tmp_path):
    workdir, unused = tmp_path / "run", tmp_path / "unused"
    runs.run(workdir, "--config.train.steps=6", devices=4)
    assert runs.evaluation(workdir)["devices"] == 4
    flags = "--config.train.steps=24"
    with runs.two_hosts(workdir, flags, second=[f"--workdir={unused}"]) as (leader, follower):
        assert "Resuming from step 6." in leader.finish()
        assert not any(word in follower.finish() for word in ("step", "Report", "arning"))
    assert not unused.exists()

    scores = runs.evaluation(workdir)
    assert (scores["examples"], scores["devices"]) == (toy.EVALUATED, 4)
    assert scores["error"] == experiments.evaluate(runs.TOY, workdir)["error"]
    experiments.train(runs.TOY, workdir)
    assert_close(workdir, unbroken)


def test_accumulated_parts_do_not_depend_on_the_layout(unbroken, tmp_path):
    experiments.train(runs.config_with({"train.accumulate": 2}), tmp_path / "one")
    runs.run(tmp_path / "four", "--config.train.accumulate=2", devices=4)
    assert_close(tmp_path / "four", tmp_path / "one")
    assert runs.losses(tmp_path / "one") != pytest.approx(runs.losses(unbroken), rel=1e-4)


def test_a_signal_to_one_host_saves_and_stops_both(tmp_path):
    # Muon's state is the most intricate one for the leader to send.
    with runs.two_hosts(tmp_path, runs.ENDLESS, "--config.train.optimiser=muon") as (
        leader,
        follower,
    ):
        leader.wait_for(lambda: runs.saved_steps(tmp_path))
        follower.terminate()
        outputs = leader.finish(130), follower.finish(130)
    assert all(f"Saved step {runs.saved_steps(tmp_path)[-1]}." in output for output in outputs)


@pytest.mark.parametrize("dead", [0, 1])
def test_when_a_host_dies_the_other_fails(tmp_path, dead):
    with runs.two_hosts(tmp_path, runs.ENDLESS, "--host_timeout=15") as processes:
        processes[0].wait_for(lambda: runs.saved_steps(tmp_path))
        processes[dead].kill()
        assert processes[dead].wait() == -signal.SIGKILL
        assert processes[1 - dead].wait(runs.PATIENCE) != 0
    assert runs.checkpoint(tmp_path)["step"] >= 4


@pytest.mark.parametrize(
    ("second", "message"),
    [([], "holds report.html but no config.json"), (["--config.seed=1"], "seed is 0 there and 1")],
)
def test_a_refusal_ends_every_host_with_its_line(tmp_path, second, message):
    (tmp_path / "report.html").write_text("mine")
    with runs.two_hosts(tmp_path, second=second) as processes:
        assert all(message in process.finish(1).splitlines()[-1] for process in processes)
