"""G-SWM on videos."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, Key
from ml_collections import ConfigDict

import gswm_jax
from experiments import evaluators
from experiments.tasks.collapse import collapse_warnings
from experiments.training.schedule import Phase
from experiments.training.task import DEVICES, Losses, Objective, Randomness, Scores, Variables
from gswm_datasets import DataConfig, Split, open_dataset
from gswm_datasets.windows import cut_windows, windows
from gswm_jax.errors import InputError, choose
from gswm_jax.models import gswm
from gswm_jax.models.gswm import forecast, guidance, losses
from gswm_jax.models.gswm.noise import draw_discovery_frames
from gswm_jax.presence import is_present
from gswm_jax.records import from_dict
from gswm_jax.trained import VideoModel
from gswm_jax.trained.authors_checkpoints import SUFFIXES

_TRACKING_BATCH = 32
_FEWEST_OBSERVED = 3
_FORECASTS = ("forecast", "sampled_forecast")
_BACKGROUND_ONLY = ("background", "median_background")


class VideoTask:
    def __init__(self, config: ConfigDict) -> None:
        self._config = config
        model = from_dict(gswm.GSWMConfig, config.model.to_dict(), "model.")
        self._network = gswm.GSWM(model, tuple(config.parts))
        evaluation = config.evaluation.to_dict()
        self._evaluation = from_dict(evaluators.EvaluationConfig, evaluation, "evaluation.")
        fields = (field.name for field in dataclasses.fields(DataConfig))
        self._data = from_dict(DataConfig, {name: config.data[name] for name in fields}, "data.")
        if self._data.frame_size != model.frame_size:
            raise InputError("model.frame_size differs from data.frame_size; set only the latter.")
        self._dataset = open_dataset(self._data)
        self._episodes = functools.cache(self._dataset.episodes)
        self._objectives: dict[str, Callable[..., Losses]] = {
            "bound": self._bound,
            "guided_bound": functools.partial(self._bound, guided=True),
            "background": functools.partial(self._background, losses.background_bound),
            "median_background": functools.partial(self._background, guidance.median_background),
            "forecast": self._forecast,
            "sampled_forecast": functools.partial(self._forecast, sampled=True),
        }

    def init(self, key: Key[Array, ""]) -> Variables:
        return jax.jit(self._network.init)(key)

    def prepare(self, phases: Sequence[Phase]) -> None:
        for phase in phases:
            field = f"train.phases.{phase.name}"
            choose(self._objectives, phase.objective, f"{field}.objective")
            if phase.objective in _BACKGROUND_ONLY and not self._network.config.background:
                raise InputError(f"{field} trains a background, but model.background is off.")
            if phase.objective in _FORECASTS and (phase.clips < 1 or phase.length < 4):
                raise InputError(f"{field} needs some `clips`, and a `length` of 4 or more.")
        self._clips = self._dataset.clips(max(phase.length + phase.lead for phase in phases))
        for split in ("validation", "test"):
            self._episodes(split)

    def objective(self, phase: Phase) -> Objective:
        return functools.partial(self._objectives[phase.objective], self._network_for(phase))

    def _network_for(self, phase: Phase) -> gswm.GSWM:
        config = self._network.config
        config = dataclasses.replace(config, slots=phase.slots or config.slots)
        return gswm.GSWM(config, self._network.parts, axis_name=DEVICES)

    def _video(self, batch: Any) -> Array:
        return self._clips.to_video(batch) / np.float32(255)

    def _bound(
        self,
        network: gswm.GSWM,
        variables: Variables,
        batch: Any,
        keys: Randomness,
        step: Array,
        guided: bool = False,
    ) -> Losses:
        video = self._video(batch)
        noise = gswm.draw_noise(network.config, keys.examples, video.shape[1])
        discover = draw_discovery_frames(network.config, keys.shared, video.shape[1])
        bound = losses.evidence_bound(network, variables, video, noise, discover, step)
        terms = _over_time(bound.terms)
        if guided:
            terms |= _over_time(guidance.discovery_guide(network, variables, video, bound, step))
        for loss in self._config.losses:
            if loss.__name__ in terms:
                raise InputError(f"Two loss terms are called {loss.__name__!r}; rename yours.")
            terms[loss.__name__] = loss(bound, video)
        objects = is_present(bound.scene.objects.presence).sum(axis=2).mean(axis=1)
        return Losses(terms, {"objects": objects}, bound.batch_stats)

    def _background(
        self,
        fit: Callable[..., losses.Terms],
        network: gswm.GSWM,
        variables: Variables,
        batch: Any,
        keys: Randomness,
        step: Array,
    ) -> Losses:
        video = self._video(batch)
        noise = gswm.draw_noise(network.config, keys.examples, video.shape[1])
        terms = fit(network, variables, video, noise, step)
        return Losses(_over_time(terms), {}, variables["batch_stats"])

    def _forecast(
        self,
        network: gswm.GSWM,
        variables: Variables,
        batch: Any,
        keys: Randomness,
        step: Array,
        sampled: bool = False,
    ) -> Losses:
        length = batch.objects.presence.shape[1]
        most = max(length // 2, _FEWEST_OBSERVED)

        def draw(key: Array) -> Int[Array, ""]:
            return jax.random.randint(key, (), _FEWEST_OBSERVED, most + 1)

        noise = gswm.draw_noise(network.config, keys.examples, length).propagation
        observed = jax.vmap(draw)(keys.examples)
        terms = forecast.forecast_error(
            network, variables, batch, observed, noise if sampled else None
        )
        return Losses(_over_time(terms), {}, variables["batch_stats"])

    def batches(
        self, phase: Phase, variables: Variables, first_step: int, size: int, shard: tuple[int, int]
    ) -> Iterator[Any]:
        choice: dict[str, Any] = {"first_step": first_step, "batch_size": size, "shard": shard}
        if phase.objective not in _FORECASTS:
            return self._clips.batches(seed=self._config.seed, length=phase.length, **choice)
        tracks = self._own_tracks(phase, variables)
        count, length = tracks.objects.presence.shape[:2]

        def cut(clips: np.ndarray, starts: np.ndarray) -> gswm.Scene:
            return cut_windows(tracks, clips, starts, phase.length)

        lengths = np.full(count, length)
        chosen = windows(lengths, seed=self._config.seed, length=phase.length, **choice)
        return itertools.starmap(cut, chosen)

    def _own_tracks(self, phase: Phase, variables: Variables) -> gswm.Scene:
        """Tracks training clips once. The prior has no part in that, so they never go stale."""
        network, length = self._network_for(phase), phase.length + phase.lead

        @jax.jit
        def track(variables: Variables, batch: Any) -> gswm.Scene:
            state = gswm.initial_state(network, variables, _TRACKING_BATCH)
            discover = (jnp.arange(length) == 0) | phase.late_arrivals
            _, scene = gswm.observe(network, variables, state, self._video(batch), None, discover)
            return scene.replace(objects=scene.objects.by_slot())

        batches = self._clips.batches(
            seed=self._config.seed,
            first_step=phase.start,
            batch_size=_TRACKING_BATCH,
            length=length,
            shard=(0, 1),
        )
        variables = jax.device_put(variables)
        count = -(-phase.clips // _TRACKING_BATCH)
        scenes = [jax.device_get(track(variables, b)) for b in itertools.islice(batches, count)]
        return jax.tree.map(lambda *parts: np.concatenate(parts), *scenes)

    def model(self, variables: Variables) -> VideoModel:
        return VideoModel(self._network, variables, self._data.frame_stride)

    def load(self, source: str, preset: str | None = None) -> VideoModel:
        if source.lower().endswith(SUFFIXES):
            preset = preset or self._config.preset or None
        model = gswm_jax.load(source, preset=preset, parts=self._network.parts)
        if not isinstance(model, VideoModel):
            raise InputError(f"{source} is a model of still images, and this config is for videos.")
        return model

    def evaluate(self, model: VideoModel, split: Split) -> Scores:
        if model.frame_stride != self._data.frame_stride:
            raise InputError(f"This model needs data.frame_stride={model.frame_stride}.")
        score = evaluators.validate if split == "validation" else evaluators.evaluate
        return score(_on_episodes(model), self._episodes(split), self._evaluation)

    def merit(self, scores: Scores) -> float | None:
        score = scores[self._evaluation.best_metric]
        return score if score is None or self._evaluation.best_mode == "max" else -score

    def warnings(self, scores: Scores, phase: Phase | None) -> list[str]:
        if phase is not None and phase.objective in _BACKGROUND_ONLY:
            return []
        # Until propagation is trained, objects pile up however well they are found.
        tracks = phase is None or phase.length > 1
        return collapse_warnings(scores, self._config, judge_slots=tracks)

    def figures(self, model: VideoModel) -> Any:
        return evaluators.figures(_on_episodes(model), self._episodes("test"), self._evaluation)


def _over_time(terms: losses.Terms) -> dict[str, Array]:
    return {name: term.sum(axis=1) for name, term in terms.items()}


def _on_episodes(model: VideoModel) -> VideoModel:
    """A dataset has applied the stride already."""
    return dataclasses.replace(model, frame_stride=1)
