import subprocess
import sys

import chex

from gswm_jax import load
from tests.trained import untrained


def run(*flags):
    command = [sys.executable, "-m", "experiments.export", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_workdir_is_exported_over_a_file_only_on_request(tmp_path):
    untrained.model().save(tmp_path / "model.safetensors")
    mine = tmp_path / "mine.safetensors"
    mine.write_text("mine")
    flags = f"--model={tmp_path}", f"--output={mine}"
    refused = run(*flags)
    assert refused.returncode == 1 and "pass --overwrite" in refused.stderr
    assert mine.read_text() == "mine"
    assert run(*flags, "--overwrite").returncode == 0
    assert mine.read_bytes() == (tmp_path / "model.safetensors").read_bytes()


def test_a_compact_export_is_small_and_opens(tmp_path):
    whole, small = tmp_path / "model.safetensors", tmp_path / "small.safetensors"
    untrained.model().save(whole)
    assert run(f"--model={whole}", f"--output={small}", "--compact").returncode == 0
    assert small.stat().st_size < 0.4 * whole.stat().st_size
    chex.assert_trees_all_close(load(small).variables, untrained.model().variables, atol=0.002)


def test_a_missing_flag_is_one_line():
    refused = run("--model=anything")
    assert refused.returncode == 1
    assert refused.stderr.splitlines()[-1] == "error: Give --output; --help lists the flags."
