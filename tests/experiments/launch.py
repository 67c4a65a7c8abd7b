"""`python -m experiments.main` as the tests run it.

KILL_AT="EVENT PATTERN N" sends this process SIGKILL at the Nth file operation of that kind on a
matching path, a moment too short for another process to hit. LARGEST_FILE=BYTES makes writes fail
as on a full disk, from the first checkpoint that it begins.
"""

import functools
import os
import re
import resource
import runpy
import signal
import sys


def kill_at(event, pattern, count):
    left = int(count)

    def watch(name, arguments):
        nonlocal left
        if name == event and any(re.search(pattern, str(path)) for path in arguments):
            left -= 1
            if not left:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


def fill_disk_at_a_save(largest):
    def watch(name, arguments):
        if name == "os.mkdir" and re.search(r"checkpoints/.*\d", str(arguments[0])):
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest))

    sys.addaudithook(watch)


def keep_collectives_on_loopback():
    """They would listen at whatever address the machine's name has."""
    from jax._src.lib import _jax

    connect = _jax.make_gloo_tcp_collectives
    _jax.make_gloo_tcp_collectives = functools.partial(connect, hostname="127.0.0.1")


if __name__ == "__main__":
    sys.modules["torch"] = None  # tensorboardX would spend seconds on importing it
    if "KILL_AT" in os.environ:
        kill_at(*os.environ["KILL_AT"].split())
    if largest := int(os.environ.get("LARGEST_FILE", 0)):
        fill_disk_at_a_save(largest)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # JAX aborts when it loses a host
    keep_collectives_on_loopback()
    runpy.run_module("experiments.main", run_name="__main__", alter_sys=True)
