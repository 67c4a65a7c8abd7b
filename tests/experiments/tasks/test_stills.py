import jax
import numpy as np

import experiments
from experiments.tasks.stills import StillsTask
from experiments.training.schedule import Phase
from experiments.training.task import Randomness
from tests.stills import untrained


def test_the_recoloured_objective_changes_about_half_of_the_images(monkeypatch):
    def count_colours(self, variables, image, key, step):
        corners = (image * np.float32([[1], [2], [4]])).sum(axis=1).round()
        return {"colours": sum((corners == corner).any() for corner in range(1, 8))}, {}

    monkeypatch.setattr("gswm_jax.models.gmioo.GMIOO.apply", count_colours)
    task = StillsTask(experiments.get_config("smoke_stills"))
    phases = [Phase(name, 0, 1, 1.0, objective=name) for name in ("bound", "recoloured")]
    task.prepare(phases)
    batch = next(task.batches(phases[0], {}, 0, 200, (0, 1)))
    keys = Randomness(jax.random.split(jax.random.key(0), 200), jax.random.key(1))
    before, after = (
        np.asarray(untrained.quickly(task.objective(phase))({}, batch, keys, 0).terms["colours"])
        for phase in phases
    )
    assert ((after == before) | (after == 1)).all()
    assert 0.4 < (after[before > 1] == 1).mean() < 0.6
