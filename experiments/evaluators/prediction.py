"""Scores of imagined positions."""

from experiments.evaluators.evaluator import Evaluator, Scores, Trial
from gswm_jax import metrics
from gswm_jax.metrics import PositionErrors

_BOUNCES = {"constant_velocity": False, "wall_bounces": True}


class Prediction(Evaluator):
    run = "imagined"
    needs = ("boxes", "present")

    def __init__(self) -> None:
        self.errors = PositionErrors()
        self.baselines = dict.fromkeys(_BOUNCES, PositionErrors())

    def add(self, trial: Trial) -> None:
        last = trial.observed
        # Nobody could foresee an object that arrives after the last observed frame.
        truth = trial.truth["boxes"], trial.truth["present"] & last["present"][-1], trial.frame_size
        self.errors += metrics.position_errors(
            trial.predicted("boxes"), trial.predicted("presence"), *truth
        )
        if "velocity" in last:
            for name, bounce in _BOUNCES.items():
                self.baselines[name] += metrics.baseline_errors(
                    last["boxes"][-1], last["velocity"][-1], *truth, bounce=bounce
                )

    def scores(self) -> Scores:
        return {
            "med10": self.errors.med10,
            "med10_penalised": self.errors.med10_penalised,
            "coverage": self.errors.coverage,
            **{f"med10_{name}": errors.med10 for name, errors in self.baselines.items()},
            "med_by_step": self.errors.med,
            **{f"med_{name}_by_step": errors.med for name, errors in self.baselines.items()},
        }
