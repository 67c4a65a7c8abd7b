"""Trains or evaluates an experiment.

python -m experiments.main --config=NAME[:variant]|FILE.py [--workdir=DIR]
    [--mode=train|evaluate] [--model=SOURCE] [--config.a.b=value ...]
"""

from absl import flags
from ml_collections import ConfigDict

import experiments
from experiments import cluster, command, overrides
from gswm_jax.errors import InputError

flags.DEFINE_string("config", None, "A config's name, or a Python file with get_config().")
_WORKDIR = flags.DEFINE_string("workdir", None, "Where the run is kept; runs/NAME by default.")
_MODE = flags.DEFINE_enum("mode", "train", ["train", "evaluate"], "What to do.")
_MODEL = flags.DEFINE_string("model", None, "What to evaluate; the workdir's model by default.")
_PRESET = flags.DEFINE_string("preset", None, "The experiment, if --model is an authors' .pth.")
_CLUSTER = flags.DEFINE_enum("cluster", "auto", cluster.KINDS, "How to find the other hosts.")
_COORDINATOR = flags.DEFINE_string("coordinator", None, "HOST:PORT of process 0, given by hand.")
_NUM_PROCESSES = flags.DEFINE_integer("num_processes", None, "With --coordinator: how many.")
_PROCESS_ID = flags.DEFINE_integer("process_id", None, "With --coordinator: which this one is.")
_HOST_TIMEOUT = flags.DEFINE_integer(
    "host_timeout", cluster.Cluster.timeout, "Seconds after which a silent host counts as dead."
)


def main(config: ConfigDict | None) -> None:
    if config is None:
        raise InputError("Name a config, for example --config=quickstart.")
    if _MODE.value == "train" and (_MODEL.value or _PRESET.value):
        raise InputError("--model and --preset are for --mode=evaluate; see train.init_from.")
    by_hand = _COORDINATOR.value, _NUM_PROCESSES.value, _PROCESS_ID.value
    cluster.Cluster(_CLUSTER.value, *by_hand, _HOST_TIMEOUT.value).join()
    if _MODE.value == "train":
        experiments.train(config, _WORKDIR.value)
    else:
        experiments.evaluate(config, _WORKDIR.value, _MODEL.value, _PRESET.value)


if __name__ == "__main__":
    command.run(main, flags_parser=overrides.parse)
