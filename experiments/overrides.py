"""Applies --config.a.b=value arguments to a config."""

from collections.abc import Sequence

from absl import flags
from flax import traverse_util
from ml_collections import ConfigDict, config_flags

from gswm_jax.errors import InputError, unknown

PREFIXES = ("--config.", "--noconfig.")


def apply_overrides(config: ConfigDict, arguments: Sequence[str]) -> list[str]:
    """Changes the config in place, and returns the other arguments."""
    fields = traverse_util.flatten_dict(config.to_dict(), sep=".")
    for argument in arguments:
        name = argument.partition("=")[0].partition(".")[2]
        if argument.startswith(PREFIXES) and name.partition("[")[0] not in fields:
            # A field that exists in another section is a likelier aim than a similar spelling.
            elsewhere = [f for f in fields if f.endswith(f".{name}") or f.startswith(f"{name}.")]
            raise unknown("config field", name, elsewhere or fields)
    values = flags.FlagValues()
    config_flags.DEFINE_config_dict("config", config, flag_values=values, sys_argv=list(arguments))
    try:
        return values(list(arguments), known_only=True)
    except (flags.Error, TypeError, IndexError) as error:
        raise InputError(" ".join(str(error).split())) from error
