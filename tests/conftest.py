"""Checks shape annotations, seeds the property tests, and keeps caches out of the home folder."""

import importlib.metadata
import os
import shutil
import tempfile

import beartype
import hypothesis
import jaxtyping

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

SHAPE_CHECKED = [
    f"gswm_jax.{name}"
    for name in ("geometry", "layers", "convolutions", "distributions", "stills", "models")
]


def check_types(function):
    """Leaves out constructors, since JAX also builds pytrees around placeholders."""
    return function if function.__name__ == "__init__" else beartype.beartype(function)


def quick_compilation():
    """Compiling is most of the tests' time. XLA refuses a flag that it has dropped."""
    flags = "--xla_backend_optimization_level=0"
    if importlib.metadata.version("jax").startswith("0.10."):
        flags += " --xla_cpu_use_fusion_emitters=false"
    return flags


def pytest_configure(config):
    """Workers and subprocesses inherit these, so each program is compiled once in a test run."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.mkdtemp(prefix="gswm-tests-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
        os.environ["TFDS_DATA_DIR"] = f"{folder}/tfds"
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", f"{folder}/xla")
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")
        os.environ.setdefault("JAX_PLATFORMS", "cpu")
        os.environ.setdefault("XLA_FLAGS", quick_compilation())
    jaxtyping.install_import_hook(SHAPE_CHECKED, "tests.conftest.check_types")
