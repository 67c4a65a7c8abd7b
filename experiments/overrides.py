"""Reads --config=NAME and --config.a.b=value arguments."""

import argparse
from collections.abc import Sequence

from absl import app, flags
from flax import traverse_util
from ml_collections import ConfigDict, config_flags

import experiments
from gswm_jax.errors import InputError, unknown

PREFIXES = ("--config.", "--noconfig.")


def parse(argv: list[str], default: str | None = None) -> ConfigDict | None:
    """A parser of all flags, for `command.run`."""
    # The config decides which --config.a.b flags exist, so it is read first.
    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    early.add_argument("--config", default=default)
    named, rest = early.parse_known_args(argv[1:])
    config, rest = None, [argv[0], *rest]
    if named.config:
        config = experiments.get_config(named.config)
        rest = apply_overrides(config, rest)
    if stray := app.parse_flags_with_usage(rest)[1:]:
        raise InputError(f"Unexpected argument {stray[0]!r}.")
    return config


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
