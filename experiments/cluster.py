"""Joins the other hosts of a run, when flags or a scheduler's variables say that there are any."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import jax

from experiments import hosts
from gswm_jax.errors import InputError

# The values of --cluster, and JAX's names for them.
_METHODS = {"slurm": "slurm", "tpu": "gcetpu", "gke": "gketpu"}
KINDS = ("auto", "none", *_METHODS)
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


@dataclasses.dataclass(frozen=True)
class Cluster:
    kind: str = "auto"
    coordinator: str | None = None  # HOST:PORT of process 0
    num_processes: int | None = None
    process_id: int | None = None
    timeout: int = 100  # seconds of silence after which a host counts as dead

    def join(self) -> None:
        """Must come before any other use of JAX."""
        if self.timeout < 1:
            raise InputError(f"--host_timeout must be positive, not {self.timeout}.")
        if (arguments := self._arguments(os.environ)) is None:
            return
        # That service would take SIGTERM away from the training loop.
        jax.config.update("jax_enable_preemption_service", False)
        jax.distributed.initialize(
            heartbeat_timeout_seconds=self.timeout,
            shutdown_timeout_seconds=self.timeout,
            **arguments,
        )
        # Connections are made on first use, with little patience. Now all hosts are in step.
        hosts.on_each(jax.process_index)

    def _arguments(self, environment: Mapping[str, str]) -> dict[str, Any] | None:
        if (self.coordinator, self.num_processes, self.process_id) != (None, None, None):
            return self._by_hand()
        kind = _detect(environment) if self.kind == "auto" else self.kind
        return None if kind == "none" else {"cluster_detection_method": _METHODS[kind]}

    def _by_hand(self) -> dict[str, Any]:
        if self.coordinator is None or self.num_processes is None or self.process_id is None:
            raise InputError("--coordinator, --num_processes and --process_id go together.")
        host, _, port = self.coordinator.rpartition(":")
        if not host or not port.isdigit():
            raise InputError(f"--coordinator must be HOST:PORT, not {self.coordinator!r}.")
        if not 0 <= self.process_id < self.num_processes:
            raise InputError("--process_id must be from 0 to one less than --num_processes.")
        return {
            "coordinator_address": self.coordinator,
            "num_processes": self.num_processes,
            "process_id": self.process_id,
            "cluster_detection_method": "deactivate",
            # By default JAX listens on every interface.
            "coordinator_bind_address": self.coordinator if host in _LOOPBACK else None,
        }


def _detect(environment: Mapping[str, str]) -> str:
    """Reads variables only. JAX's own search may ask a cloud's metadata server."""
    # SLURM_NTASKS would not do: a batch script has it too, though it runs only once.
    if environment.get("SLURM_STEP_NUM_TASKS", "1") != "1":
        return "slurm"
    if "," in environment.get("TPU_WORKER_HOSTNAMES", ""):
        return "gke"
    return "none"


def require_joined() -> None:
    """A pod's chips find each other even when its hosts have not."""
    if jax.process_count() > 1 and not jax.distributed.is_initialized():
        raise InputError("This is one host of several; add --cluster=tpu on each.")
