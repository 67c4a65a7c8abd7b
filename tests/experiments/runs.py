"""Starts real training processes, and reads what they leave."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import orbax.checkpoint as ocp
import safetensors.numpy
from flax import traverse_util

import experiments

ROOT = Path(__file__).parents[2]
TOY = str(Path(__file__).with_name("toy.py"))
ENDLESS = "--config.train.steps=1000000000"
PATIENCE = 900  # seconds; only a hang takes that long


def config_with(changes=None, name=TOY):
    config = experiments.get_config(name)
    config.update_from_flattened_dict(changes or {})
    return config


def environment(devices=1, **variables):
    paths = os.pathsep.join(map(str, (ROOT, ROOT / "datasets")))
    # The tests may themselves run under a scheduler.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM_", "TPU_"))}
    ours = {"PYTHONPATH": paths, "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": devices}
    return inherited | {name: str(value) for name, value in (ours | variables).items()}


class Process(subprocess.Popen):
    """A command that does not outlive its `with` block."""

    def __init__(self, module, *flags, **variables):
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115 (closed on exit)
        command = [sys.executable, "-m", module, *flags]
        env = environment(**variables)
        super().__init__(command, stdout=self._log, stderr=self._log, env=env, cwd=ROOT)

    def __exit__(self, *_):
        self.kill()
        self.wait()
        self._log.close()

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def finish(self, code=0):
        assert self.wait(PATIENCE) == code, self.output
        return self.output

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.poll() is None and time.monotonic() < deadline, self.output
            time.sleep(0.02)


def start(workdir, *flags, config=TOY, **variables):
    flags = (f"--config={config}", f"--workdir={workdir}", *flags)
    return Process("tests.experiments.launch", *flags, **variables)


def run(workdir, *flags, code=0, **options):
    with start(workdir, *flags, **options) as process:
        return process.finish(code)


@contextlib.contextmanager
def two_hosts(workdir, *flags, second=(), **options):
    """Each has two devices. `second` are flags for that one alone."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = (*flags, f"--coordinator=127.0.0.1:{port}", "--num_processes=2")
    with (
        start(workdir, *flags, "--process_id=0", devices=2, **options) as leader,
        start(workdir, *flags, "--process_id=1", *second, devices=2, **options) as follower,
    ):
        yield leader, follower


def saved_steps(workdir):
    return sorted(int(p.name) for p in Path(workdir).glob("checkpoints/*") if p.name.isdigit())


def checkpoint(workdir, step=None):
    """Its arrays by name; by default the latest's."""
    folder = Path(workdir, "checkpoints", str(step or saved_steps(workdir)[-1]))
    arrays = ocp.PyTreeCheckpointer().restore(folder)
    return {name: array for name, array in arrays.items() if name not in ("notes", "checksum")}


def weights(arrays):
    """The part of a checkpoint that a model file holds, under the same names."""
    parts = traverse_util.unflatten_dict(arrays, sep=".")["variables"]
    return traverse_util.flatten_dict(parts, sep="/")


def exported(workdir):
    return safetensors.numpy.load_file(Path(workdir, "model.safetensors"))


def metrics(workdir):
    """The lines of metrics.jsonl, less the speed."""
    lines = map(json.loads, Path(workdir, "metrics.jsonl").read_text().splitlines())
    return [{k: v for k, v in line.items() if k != "steps_per_second"} for line in lines]


def losses(workdir):
    return {line["step"]: line["loss"] for line in metrics(workdir) if "loss" in line}


def evaluation(workdir):
    return json.loads(Path(workdir, "evaluation.json").read_text())


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


def assert_same_run(workdir, unbroken):
    """Bit for bit: weights, optimiser, best model, metrics and scores."""
    assert same(checkpoint(workdir), checkpoint(unbroken))
    assert same(exported(workdir), exported(unbroken))
    assert metrics(workdir) == metrics(unbroken)
    assert evaluation(workdir) == evaluation(unbroken)


def tiny(variant):
    """Options that run a variant of tiny.py."""
    return {"config": f"{Path(__file__).with_name('tiny.py')}:{variant}"}
