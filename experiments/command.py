"""What every command does to its process. Importing the packages does none of it."""

import ctypes
import platform
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from absl import app, logging

from gswm_jax.errors import InputError

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_COMPILATION_CACHE_BYTES = 2 << 30


def keep_freed_memory() -> None:
    """Stops glibc from returning XLA's scratch memory to the kernel after each call.

    Faulting it in again can take as long as the step itself.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        for option, value in ((_M_TRIM_THRESHOLD, -1), (_M_MMAP_MAX, 0), (_M_ARENA_MAX, 1)):
            mallopt(option, value)


def cache_compilations() -> None:
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(Path.home() / ".cache/gswm_jax/xla"))
        jax.config.update("jax_compilation_cache_max_size", _COMPILATION_CACHE_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def run(
    main: Callable[[Any], object], flags_parser: Callable[[list[str]], Any] | None = None
) -> None:
    """Runs an absl `main`. What the user can mend ends it with one line, not a traceback."""

    def quietly(arguments: Any) -> None:
        logging.set_verbosity(min(logging.get_verbosity(), logging.WARNING))
        main(arguments)

    keep_freed_memory()
    cache_compilations()
    try:
        app.run(quietly, flags_parser=flags_parser or app.parse_flags_with_usage)
    except (InputError, OSError, FloatingPointError, MemoryError) as error:
        # Printed now: on the way out, JAX aborts a process whose fellow hosts do not follow it.
        print(f"error: {str(error) or 'Out of memory.'}", file=sys.stderr, flush=True)
        sys.exit(1)
    except KeyboardInterrupt as interruption:
        print(str(interruption) or "Interrupted.", file=sys.stderr)
        sys.exit(130)
