"""Gives each of several processes on one machine a device of its own."""

import os
import subprocess
import sys
from collections.abc import Mapping

from gswm_jax.errors import InputError

_QUESTION = "import jax; print(jax.default_backend(), jax.local_device_count())"
_FIRST_TPU_PORT = 8476


def find_devices() -> tuple[str, int]:
    """The platform and its number of devices. Asks in a process of its own, which lets them go."""
    answer = subprocess.run([sys.executable, "-c", _QUESTION], capture_output=True, text=True)
    if answer.returncode:
        cause = answer.stderr.strip().rpartition("\n")[2]
        raise InputError(f"JAX cannot open this machine's devices: {cause}")
    platform, count = answer.stdout.split()[-2:]
    return platform, int(count)


def only_device(
    platform: str, index: int, environment: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """The environment of a process that sees just that one of the devices visible here."""

    def pick(variable: str) -> dict[str, str]:
        visible = environment.get(variable)
        return {variable: visible.split(",")[index].strip() if visible else str(index)}

    if platform == "gpu":
        return {**environment, **pick("CUDA_VISIBLE_DEVICES")}
    if platform == "tpu":
        port = _FIRST_TPU_PORT + index
        alone = {
            "TPU_CHIPS_PER_PROCESS_BOUNDS": "1,1,1",
            "TPU_PROCESS_BOUNDS": "1,1,1",
            "TPU_PROCESS_ADDRESSES": f"localhost:{port}",
            "TPU_PROCESS_PORT": str(port),
        }
        return {**environment, **pick("TPU_VISIBLE_CHIPS"), **alone}
    return {**environment, "JAX_NUM_CPU_DEVICES": "1"}
