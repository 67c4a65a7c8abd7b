"""The flags that the commands for a trained model share."""

from typing import Any

from absl import flags

import experiments
import gswm_jax
from gswm_jax.errors import InputError


def define() -> None:
    """Called by a command, since flags defined on import would clash with another command's."""
    flags.DEFINE_string("model", None, "A shipped name, workdir, .safetensors or authors' .pth.")
    flags.DEFINE_string("preset", None, "The experiment that a .pth file is from.")
    flags.DEFINE_string("config", None, "The FILE.py that defines a model's own parts, if any.")
    flags.DEFINE_bool("overwrite", False, "Replace files that exist.")


def require(arguments: list[str], *names: str) -> flags.FlagValues:
    """The parsed flags, once those named are given and nothing is left over."""
    if arguments[1:]:
        raise InputError(f"Unexpected argument {arguments[1]!r}; flags look like --name=value.")
    if missing := [f"--{name}" for name in names if not flags.FLAGS[name].value]:
        raise InputError(f"Give {' and '.join(missing)}; --help lists the flags.")
    return flags.FLAGS


def load(given: flags.FlagValues) -> Any:
    parts = experiments.get_config(given.config).get("parts", ()) if given.config else ()
    return gswm_jax.load(given.model, given.preset, parts)
