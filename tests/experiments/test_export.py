import subprocess
import sys

import pytest

from experiments.export import export
from gswm_jax import InputError
from tests.trained import untrained


def run(*flags):
    command = [sys.executable, "-m", "experiments.export", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_exports_a_workdir(tmp_path):
    untrained.model().save(tmp_path / "model.safetensors")
    assert run(f"--model={tmp_path}", f"--output={tmp_path}/new/copy.safetensors").returncode == 0
    copy = tmp_path / "new/copy.safetensors"
    assert copy.read_bytes() == (tmp_path / "model.safetensors").read_bytes()


def test_a_missing_flag_is_one_line():
    refused = run("--model=anything")
    assert refused.returncode == 1
    assert refused.stderr.splitlines()[-1] == "error: Give --output; --help lists the flags."


def test_a_file_is_replaced_only_on_request(tmp_path):
    untrained.model().save(tmp_path / "model.safetensors")
    mine = tmp_path / "mine.safetensors"
    mine.write_text("mine")
    with pytest.raises(InputError, match="pass --overwrite"):
        export(str(tmp_path), str(mine))
    assert mine.read_text() == "mine"
    export(str(tmp_path), str(mine), overwrite=True)
    assert mine.read_bytes() == (tmp_path / "model.safetensors").read_bytes()
