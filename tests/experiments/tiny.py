"""The real models at the smallest sizes that leave nothing out. They draw no figures."""

import math
import os

import flax.linen as nn
import jax
import numpy as np
from ml_collections import ConfigDict

import experiments
from experiments.configs.base import phase
from experiments.configs.narrow import PRIOR
from gswm_jax.convolutions import BatchNorm
from gswm_jax.models.gswm import GSWMConfig
from gswm_jax.models.gswm.encoders import PatchEncoder


class NormedEncoder(nn.Module):
    """Has the batch norm of the paper's ResNet, which takes a minute to compile."""

    config: GSWMConfig
    axis_name: str | None = None

    @nn.compact
    def __call__(self, frames, backgrounds, train):
        features = PatchEncoder(self.config)(frames, backgrounds, train)
        # A bias straight before the norm has no gradient but rounding, which Adam would magnify.
        return BatchNorm(self.axis_name)(nn.tanh(features), train)


def _hurried(task):
    class Hurried(task):
        def init(self, key):
            """Drawn with NumPy, because compiling `init` takes seconds."""
            random = np.random.default_rng(0)

            def draw(shape):
                bound = math.prod(shape.shape[:-1]) ** -0.5 if shape.ndim > 1 else 0.3
                return random.uniform(-bound, bound, shape.shape).astype(shape.dtype)

            variables = jax.tree.map(draw, jax.eval_shape(super().init, key))
            if "discovery" in (params := variables["params"]):  # so that it finds and keeps objects
                params["discovery"]["attribute_head"]["layer2"]["bias"][0] = 3
                params["propagation"]["changes"]["layer2"]["bias"][0] = 3
            statistics = jax.tree.map(np.abs, variables.get("batch_stats", {}))
            return {**variables, "batch_stats": statistics}

        def evaluate(self, model, split):
            """Compiling a model for scoring takes long, so a test must ask for it."""
            wanted = split == "test" and os.environ.get("SCORED")
            return super().evaluate(model, split) if wanted else {}

        def merit(self, scores):
            return None

        def warnings(self, scores, phase):
            return []

        def figures(self, model):
            return []

    return Hurried


def _video():
    config = experiments.get_config("smoke")
    config.data.update(frame_size=(16, 16), train_episodes=8, evaluation_episodes=7)
    sizes = {f"{part}_size": 16 for part in ("memory", "hidden", "embedding")}
    config.model.update(grid=(2, 2), slots=3, glimpse_size=8, **sizes)
    return config


def get_config(variant):
    if variant == "gmioo":
        config = experiments.get_config("smoke_stills")
        config.data.update(train_images=16, evaluation_images=7)
        config.evaluation.update(four_object_slots=(), batch_size=2)
        config.train.phases = ConfigDict({"all": phase(3, 1e-4)})
    elif variant == "batch_norm":
        config = _video()
        config.model.image_encoder, config.parts = "NormedEncoder", (NormedEncoder,)
        config.train.optimiser = "adam"
        config.train.phases = ConfigDict({"all": phase(3, 1e-4, length=3)})
    else:
        config = _video()
        forecast = phase(12, 1e-2, objective="forecast", trainable=PRIOR, length=4, clips=32)
        config.train.phases = ConfigDict({"follow": phase(4, 1e-3, length=2), "forecast": forecast})
    config.train.update(batch_size=8, steps_per_call=1, log_every=1, checkpoint_every=2)
    config.task = _hurried(config.task)
    return config
