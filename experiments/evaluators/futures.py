"""Scores of sampled futures."""

import numpy as np

from experiments.evaluators.evaluator import Evaluator, Scores, Trial
from gswm_jax import metrics
from gswm_jax.metrics import StepMeans

# Where the single ball may end, and how near counts, in a frame of 64 pixels a side.
_SIDE = 64
_ENDS = np.array([[7.0, 57.0], [57.0, 57.0]])
_END_RADIUS = 4.0


class Corridors(Evaluator):
    run = "sampled"
    needs = ("corridors", "boxes", "present")

    def __init__(self) -> None:
        self.inside = self.agents = self.distance = self.true_distance = self.spread = StepMeans()
        self.parting = self.true_parting = StepMeans()

    def add(self, trial: Trial) -> None:
        futures, truth = (trial.predicted("boxes"), trial.predicted("presence")), trial.truth
        inside = metrics.agents_in_corridor(*futures, truth["corridors"], trial.frame_size)
        self.inside += StepMeans.of(inside)
        self.agents += StepMeans.of(np.full(inside.shape, truth["present"][0].sum()))
        self.distance += metrics.distance_travelled(*futures)
        self.true_distance += metrics.distance_travelled(truth["boxes"], truth["present"])
        self.spread += metrics.sample_spread(*futures, trial.frame_size)
        parting, fair = metrics.parting_at_junctions(*futures, truth["corridors"], trial.frame_size)
        self.parting += parting
        self.true_parting += fair

    def scores(self) -> Scores:
        curves = {
            "agents_in_corridor": self.inside.by_step,
            "corridor_share": StepMeans(self.inside.total, self.agents.total).by_step,
            "distance_travelled": self.distance.by_step,
            "distance_travelled_truth": self.true_distance.by_step,
            "sample_spread": self.spread.by_step,
        }
        last = {name: float(curve[-1]) if len(curve) else np.nan for name, curve in curves.items()}
        speed_share = metrics.ratio(last["distance_travelled"], last["distance_travelled_truth"])
        by_step = {f"{name}_by_step": curve for name, curve in curves.items()}
        return {
            **last,
            "speed_share": speed_share,
            "parting_share": self.parting.overall,
            "parting_share_truth": self.true_parting.overall,
            **by_step,
        }


class Modes(Evaluator):
    run = "sampled"

    def __init__(self) -> None:
        self.counts = np.zeros(1 + len(_ENDS), int)

    def add(self, trial: Trial) -> None:
        boxes = trial.predicted("boxes")[:, -1] * _SIDE / np.tile(trial.frame_size[::-1], 2)
        modes = metrics.nearest_mode(boxes, trial.predicted("presence")[:, -1], _ENDS, _END_RADIUS)
        self.counts += np.bincount(modes + 1, minlength=len(self.counts))

    def scores(self) -> Scores:
        neither, left, right = (metrics.ratio(count, self.counts.sum()) for count in self.counts)
        return {
            "mode_left": left,
            "mode_right": right,
            "mode_neither": neither,
            "mode_rarer": min(left, right),
        }
