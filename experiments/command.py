"""What every command does to its process. Importing the packages does none of it."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from absl import app, logging

from experiments.memory import keep_freed_memory
from gswm_jax.errors import InputError

_COMPILATION_CACHE_BYTES = 2 << 30


def tune_cpu_compiler() -> None:
    """Must come before any use of JAX. The user's own XLA_FLAGS come later, and so win."""
    flags = ["--xla_cpu_prefer_vector_width=512"]
    if jax.__version__.startswith("0.10."):  # XLA refuses a flag that it has dropped
        flags.append("--xla_cpu_use_fusion_emitters=false")  # compiles in a third of the time
    os.environ["XLA_FLAGS"] = " ".join([*flags, os.environ.get("XLA_FLAGS", "")]).strip()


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
    tune_cpu_compiler()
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
