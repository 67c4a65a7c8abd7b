"""Scores that need the model to render."""

import numpy as np
from jaxtyping import Float, UInt8

from experiments.evaluators.evaluator import Evaluator, Scores, Trial
from gswm_jax import metrics
from gswm_jax.metrics import StepMeans

_MEASURES = {"imagined_mse": metrics.mean_squared_error, "psnr": metrics.psnr, "ssim": metrics.ssim}
_GUESSES = ("", "_repeat_last")


class Reconstruction(Evaluator):
    run = "tracked"

    def __init__(self) -> None:
        self.error = self.psnr = StepMeans()

    def add(self, trial: Trial) -> None:
        pair = trial.predicted("frames"), _as_floats(trial.truth["video"])
        self.error += StepMeans.of(metrics.mean_squared_error(*pair))
        self.psnr += StepMeans.of(metrics.psnr(*pair))

    def scores(self) -> Scores:
        return {"reconstruction_mse": self.error.overall, "reconstruction_psnr": self.psnr.overall}


class ImaginedFrames(Evaluator):
    run = "imagined"

    def __init__(self) -> None:
        self.means = {(name, guess): StepMeans() for name in _MEASURES for guess in _GUESSES}

    def add(self, trial: Trial) -> None:
        truth = _as_floats(trial.truth["video"])
        repeated = np.broadcast_to(_as_floats(trial.observed["video"][-1:]), truth.shape)
        for guess, frames in zip(_GUESSES, (trial.predicted("frames"), repeated), strict=True):
            for name, measure in _MEASURES.items():
                self.means[name, guess] += StepMeans.of(measure(frames, truth))

    def scores(self) -> Scores:
        scores: dict[str, float | np.ndarray] = {}
        for (name, guess), means in self.means.items():
            scores[f"{name}{guess}"] = means.overall
            if name != "imagined_mse":
                scores[f"{name}10{guess}"] = float(means.first(10).mean())
                scores[f"{name}{guess}_by_step"] = means.by_step
        return scores


class Segmentation(Evaluator):
    run = "tracked"
    needs = ("segmentation",)

    def __init__(self) -> None:
        self.by_frame = self.by_video = StepMeans()

    def add(self, trial: Trial) -> None:
        slots, truth = trial.predicted("segmentation"), trial.truth["segmentation"]
        objects = metrics.label_by_id(slots, trial.predicted("ids"))
        self.by_frame += _defined(list(map(metrics.foreground_ari, slots, truth)))
        self.by_video += _defined([metrics.foreground_ari(objects, truth)])

    def scores(self) -> Scores:
        return {
            "foreground_ari": self.by_frame.overall,
            "foreground_ari_video": self.by_video.overall,
        }


def _as_floats(video: UInt8[np.ndarray, "*pixels"]) -> Float[np.ndarray, "*pixels"]:
    return video / np.float32(255)


def _defined(scores: list[float]) -> StepMeans:
    """Leaves out pictures with no foreground."""
    return StepMeans.of(np.array(scores), ~np.isnan(scores))
