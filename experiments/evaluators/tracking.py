"""Scores of the objects in tracked frames."""

from experiments.evaluators.evaluator import Evaluator, Scores, Trial
from gswm_jax import metrics
from gswm_jax.metrics import StepMeans, TrackingErrors


class Occupancy(Evaluator):
    """Needs no truth, and shows both collapses: no objects at all, and every slot in use."""

    run = "tracked"

    def __init__(self) -> None:
        self.objects = self.full = StepMeans()

    def add(self, trial: Trial) -> None:
        present = metrics.is_present(trial.predicted("presence"))
        count = present.sum(-1)
        self.objects += StepMeans.of(count)
        self.full += StepMeans.of(count == present.shape[-1])

    def scores(self) -> Scores:
        return {"objects_per_frame": self.objects.overall, "full_slots_share": self.full.overall}


class Tracking(Evaluator):
    run = "tracked"
    needs = ("boxes", "present", "ids")

    def __init__(self) -> None:
        self.errors = self.release_errors = TrackingErrors()
        self.true_objects = StepMeans()

    def add(self, trial: Trial) -> None:
        arrays = [trial.predicted(name) for name in ("boxes", "presence", "ids")]
        arrays += [trial.truth[name] for name in self.needs]
        self.errors += metrics.tracking_errors(*arrays)
        self.release_errors += metrics.tracking_errors(*arrays, centres_as_corners=True)
        self.true_objects += StepMeans.of(trial.truth["present"].sum(-1))

    def scores(self) -> Scores:
        return {
            "mota": self.errors.mota,
            "mota_release": self.release_errors.mota,
            "misses": self.errors.misses,
            "false_positives": self.errors.false_positives,
            "switches": self.errors.switches,
            "true_objects": self.errors.true_objects,
            "objects_per_frame_truth": self.true_objects.overall,
        }
