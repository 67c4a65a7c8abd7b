"""GMIOO, AIR and N-EM on still images."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Key
from ml_collections import ConfigDict

import gswm_jax
from experiments.evaluators import stills
from experiments.training.schedule import Phase
from experiments.training.task import Losses, Objective, Randomness, Scores, Variables
from gswm_datasets import SceneDataConfig, Split, open_scenes
from gswm_jax.errors import InputError, choose
from gswm_jax.records import from_dict
from gswm_jax.stills.recolouring import in_one_colour
from gswm_jax.trained import StillModel
from gswm_jax.trained.still_model import KINDS, as_picture

_OBJECTIVES = ("bound", "recoloured")
_RECOLOURING_STREAM = 100  # apart from the models' own streams
_FEWEST_OBJECTS = 0.1  # an image, on average
_MOST_FULL_SLOTS = 0.98


class StillsTask:
    def __init__(self, config: ConfigDict) -> None:
        self._seed = config.seed
        network, settings = choose(KINDS, config.kind, "kind of model")
        self._network = network(from_dict(settings, config.model.to_dict(), "model."))
        evaluation = config.evaluation.to_dict()
        self._evaluation = from_dict(stills.StillEvaluationConfig, evaluation, "evaluation.")
        data = from_dict(SceneDataConfig, config.data.to_dict(), "data.")
        if data.frame_size != self._network.config.frame_size:
            raise InputError("model.frame_size differs from data.frame_size; set only the latter.")
        self._data = open_scenes(data)

    def init(self, key: Key[Array, ""]) -> Variables:
        return jax.jit(self._network.fresh)(key)

    def prepare(self, phases: Sequence[Phase]) -> None:
        for phase in phases:
            if phase.objective not in _OBJECTIVES or phase.length != 1:
                raise InputError(
                    f"train.phases.{phase.name} must have objective 'bound' or 'recoloured', and "
                    "length 1."
                )
        self._clips = self._data.clips(1)

    def objective(self, phase: Phase) -> Objective:
        config = self._network.config
        config = dataclasses.replace(config, slots=phase.slots or config.slots)
        network = type(self._network)(config)

        def losses(variables: Variables, batch: Any, keys: Randomness, step: Array) -> Losses:
            images = as_picture(config, self._clips.to_video(batch)[:, 0])
            if phase.objective == "recoloured":
                images = jax.vmap(_recolour_half)(images, keys.examples)
            each = jax.vmap(network.apply, (None, 0, 0, None))
            terms, readings = each(variables, images, keys.examples, step)
            return Losses(terms, readings, {})  # type: ignore[arg-type]

        return losses

    def batches(
        self, phase: Phase, variables: Variables, first_step: int, size: int, shard: tuple[int, int]
    ) -> Iterator[Any]:
        return self._clips.batches(
            seed=self._seed, first_step=first_step, batch_size=size, length=1, shard=shard
        )

    def model(self, variables: Variables) -> StillModel:
        return StillModel(self._network, variables)

    def load(self, source: str, preset: str | None = None) -> StillModel:
        model = gswm_jax.load(source, preset)
        if not isinstance(model, StillModel):
            raise InputError(f"{source} is a model of videos, and this config is for still images.")
        return model

    def evaluate(self, model: StillModel, split: Split) -> Scores:
        score = stills.validate if split == "validation" else stills.evaluate
        return score(model, self._data, self._evaluation)

    def merit(self, scores: Scores) -> float | None:
        """The validation loss, which needs no labels."""
        return None if scores["loss"] is None else -scores["loss"]

    def warnings(self, scores: Scores, phase: Phase | None) -> list[str]:
        objects = scores["objects_per_image"]
        if objects < _FEWEST_OBJECTS:
            return [
                "No objects are found. Check that model.object_size matches them, or lower "
                "model.sigma so that faint ones count."
            ]
        if objects > _MOST_FULL_SLOTS * self._network.config.slots:
            return [
                "All slots are full. If there really are so many objects, raise model.slots. If "
                "objects are split in parts, raise model.object_size or model.sigma."
            ]
        return []

    def figures(self, model: StillModel) -> Any:
        return stills.figures(model, self._data, self._evaluation)


def _recolour_half(image: Array, key: Key[Array, ""]) -> Array:
    chosen = jax.random.bernoulli(jax.random.fold_in(key, _RECOLOURING_STREAM))
    return jnp.where(chosen, in_one_colour(image), image)
