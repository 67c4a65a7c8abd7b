"""The flags that the commands for a trained model share."""

from absl import flags

from gswm_jax.errors import InputError


def define() -> None:
    """Called by a command, since flags defined on import would clash with another command's."""
    flags.DEFINE_string("model", None, "A shipped name, workdir, .safetensors or authors' .pth.")
    flags.DEFINE_string("preset", None, "The experiment that a .pth file is from.")
    flags.DEFINE_bool("overwrite", False, "Replace files that exist.")


def require(arguments: list[str], *names: str) -> flags.FlagValues:
    """The parsed flags, once those named are given and nothing is left over."""
    if arguments[1:]:
        raise InputError(f"Unexpected argument {arguments[1]!r}; flags look like --name=value.")
    if missing := [f"--{name}" for name in names if not flags.FLAGS[name].value]:
        raise InputError(f"Give {' and '.join(missing)}; --help lists the flags.")
    return flags.FLAGS
