"""Runs the model on a batch of episodes, and cuts its result into one trial for each."""

import functools
from collections.abc import Sequence

import numpy as np

from experiments.evaluators.config import EvaluationConfig
from experiments.evaluators.evaluator import Run, Trial
from experiments.evaluators.predictor import Predictor, Videos
from gswm_datasets.dataset import Episode
from gswm_jax.errors import InputError

_TIMELESS_TRUTH = ("corridors",)


def run_trials(
    run: Run,
    model: Predictor,
    episodes: Sequence[Episode],
    config: EvaluationConfig,
    *,
    batch_size: int,
    seed: int,
) -> list[Trial]:
    """Calls the model at most once. An episode with no frame left to predict gives no trial."""
    start, most_steps = {
        "tracked": (0, config.tracked_frames),
        "imagined": (config.observed_frames, config.imagined_steps),
        "sampled": (config.observed_frames, config.sampled_steps),
    }[run]
    episodes = [episode for episode in episodes if len(episode["video"]) > start]
    if not episodes:
        return []
    lengths = [min(len(episode["video"]) - start, most_steps) for episode in episodes]
    # Rounding up to a power of two leaves few shapes to compile, however the lengths vary.
    steps = min(1 << (max(lengths) - 1).bit_length(), most_steps)

    if run == "tracked":
        result = model.track(_padded_videos(episodes, batch_size, steps))
    else:
        result = model.imagine(
            _padded_videos(episodes, batch_size, start),
            steps=steps,
            samples=config.samples if run == "sampled" else None,
            seed=seed if run == "sampled" else None,
            discover=config.discover,
        )
    samples = (slice(None),) if run == "sampled" else ()
    frame_size = episodes[0]["video"].shape[1:3]

    @functools.cache
    def read(name: str) -> np.ndarray:
        values = np.asarray(getattr(result, name))
        _require_same_sampling(name, values.shape[len(samples) + 1 :], steps, frame_size)
        return values

    def read_episode(index: int, length: int, name: str) -> np.ndarray:
        return read(name)[*samples, index, :length]

    return [
        Trial(
            predicted=functools.partial(read_episode, index, length),
            truth=_between(episode, start, start + length),
            observed=_between(episode, 0, start),
        )
        for index, (episode, length) in enumerate(zip(episodes, lengths, strict=True))
    ]


def _padded_videos(episodes: Sequence[Episode], batch_size: int, length: int) -> Videos:
    """Repeats the last frame and the last episode."""
    videos = [episode["video"].take(range(length), axis=0, mode="clip") for episode in episodes]
    return np.stack(videos + videos[-1:] * (batch_size - len(videos)))


def _between(episode: Episode, start: int, stop: int) -> Episode:
    return {
        name: values if name in _TIMELESS_TRUTH else values[start:stop]
        for name, values in episode.items()
    }


def _require_same_sampling(
    name: str, shape: tuple[int, ...], steps: int, frame_size: tuple[int, ...]
) -> None:
    """A model file may have been trained at another frame size or stride than this data's."""
    if shape[0] != steps:
        raise InputError(
            f"the model returned {shape[0]} steps for {steps} frames;"
            " it cannot be scored while it skips frames"
        )
    if name in ("frames", "segmentation") and shape[1:3] != frame_size:
        raise InputError(
            f"the model draws frames of size {shape[1:3]} and the data's are {frame_size};"
            " set data.frame_size to the model's"
        )
