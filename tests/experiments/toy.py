"""A config whose model compiles in an instant, yet has all that the loop must handle.

It has batch norm, noise for each example, a coin for the whole batch, and three phases.
"""

import dataclasses
import functools
import itertools
import os
import threading

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util

from experiments.configs.base import base_config, phase
from experiments.evaluators.sharding import score_batches
from experiments.training.task import DEVICES, Losses
from gswm_datasets.windows import windows
from gswm_jax.errors import InputError
from gswm_jax.trained.model_files import ModelFile, parse_model_file, write_model_file
from gswm_jax.trained.writing import as_path

INPUTS = np.random.default_rng(0).normal(1, 2, (64, 3)).astype(np.float32)
TARGETS = np.sin(INPUTS).sum(axis=1)
EVALUATED = 11  # examples, which no batch size in the tests divides


@dataclasses.dataclass(frozen=True)
class ModelConfig:
    width: int = 4
    norm: bool = True
    fault: str = ""  # "loss", "gradient", "statistics" or "memory"
    fault_steps: tuple[int, int] = (0, 0)


@dataclasses.dataclass(frozen=True)
class DataConfig:
    name: str = "sines"
    path: str = ""


@dataclasses.dataclass(frozen=True)
class EvaluationConfig:
    batch_size: int = 2
    best_metric: str = "error"
    # Makes the best model the one whose error is nearest to this, so that it is not the last.
    aim: float = 0.0


@dataclasses.dataclass(frozen=True)
class Model:
    variables: dict

    def save(self, path, overwrite=False):
        write_model_file(path, ModelFile("toy", {}, self.variables), overwrite)

    def errors(self, indices):
        params, statistics = jax.device_get(
            (self.variables["params"], self.variables["batch_stats"])
        )
        hidden = np.tanh(INPUTS[indices] @ params["body"] - statistics["mean"])
        return (hidden @ params["head"] - TARGETS[indices]) ** 2


def load(source):
    path = as_path(source)
    path = path / "model.safetensors" if path.is_dir() else path
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    return Model(parse_model_file(path.read_bytes()).variables)


class ToyTask:
    def __init__(self, config):
        self._config = config

    def init(self, key):
        random, width = (
            np.random.default_rng(jax.random.key_data(key).tolist()),
            self._config.model.width,
        )
        arrays = {
            "params/body": random.normal(0, 0.3, (3, width)),
            "params/head": random.normal(0, 0.3, width),
            "batch_stats/mean": np.zeros(width),
        }
        return traverse_util.unflatten_dict({k: np.float32(v) for k, v in arrays.items()}, sep="/")

    def prepare(self, phases):
        pass

    def objective(self, phase):
        return functools.partial(objective, self._config.model)

    def batches(self, phase, variables, first_step, size, shard):
        choice = {"first_step": first_step, "batch_size": size, "length": 1, "shard": shard}
        chosen = windows(np.ones(len(INPUTS), int), seed=self._config.seed, **choice)
        for step, (indices, _) in zip(itertools.count(first_step), chosen):
            if step == int(os.environ.get("TOY_WAITS_AT", -1)):
                threading.Event().wait()  # for a kill, however late it comes
            yield INPUTS[indices], TARGETS[indices]

    def model(self, variables):
        return Model(variables)

    def load(self, source, preset=None):
        return load(source)

    def evaluate(self, model, split):
        def score(model, indices, _):
            (device,) = jnp.asarray(model.variables["params"]["head"]).devices()
            return model.errors(indices).tolist(), device.id

        batch_size = self._config.evaluation.batch_size
        errors, devices = zip(
            *score_batches(model, EVALUATED, batch_size, list, score), strict=True
        )
        errors = list(itertools.chain(*errors))
        return {
            "error": float(np.mean(errors)),
            "examples": len(errors),
            "devices": len(set(devices)),
        }

    def merit(self, scores):
        return -abs(scores["error"] - self._config.evaluation.aim)

    def warnings(self, scores, phase):
        return ["It has learned nothing."] if scores["error"] > 100 else []

    def figures(self, model):
        return []


def objective(config, variables, batch, randomness, step):
    params, running = variables["params"], variables["batch_stats"]["mean"]
    inputs, targets = batch
    hidden = inputs @ params["body"]
    mean = jax.lax.pmean(hidden.mean(axis=0), DEVICES) if config.norm else running
    noise = jax.vmap(jax.random.uniform)(randomness.examples) * jax.random.uniform(
        randomness.shared
    )
    terms = {
        "fit": (jnp.tanh(hidden - mean) @ params["head"] + 0.3 * noise - targets) ** 2,
        "decay": jnp.full(len(inputs), 0.01 * (params["head"] ** 2).sum()),
    }
    running = running + 0.1 * (mean - running)

    faulty = (config.fault_steps[0] <= step) & (step < config.fault_steps[1])
    if config.fault == "loss":
        terms["decay"] += jnp.where(faulty, jnp.inf, 0)
    if config.fault == "gradient":  # the root of 0 is finite, and its slope is not
        terms["decay"] += jnp.sqrt(0 * params["head"].sum() + 1 - faulty)
    if config.fault == "statistics":
        running = jnp.where(faulty, jnp.nan, running)
    if config.fault == "memory":  # more than any address space
        terms["decay"] += jnp.linalg.cholesky(jnp.full((2**25, 2**25), step, "float32"))[-1, -1]
    return Losses(terms, {}, {"mean": running})


def get_config():
    phases = {
        "body": phase(10, 0.03, trainable=("body",)),
        "both": phase(20, 0.03, warmup=2),
        "fine": phase(40, 0.02, decay=0.5, batch_scale=2),
    }
    sections = ModelConfig(), DataConfig(), EvaluationConfig()
    periods = {"log_every": 3, "checkpoint_every": 4, "validate_every": 8, "steps_per_call": 2}
    return base_config(ToyTask, *sections, phases=phases, batch_size=8, **periods)
