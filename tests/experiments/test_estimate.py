import jax
import pytest

from experiments.estimate import Cost, Hardware, as_table, measure
from experiments.training.schedule import Schedule
from experiments.training.task import Losses
from tests.experiments import runs, toy


class Recurrent(toy.ToyTask):
    def objective(self, phase):
        def objective(variables, batch, *_):
            body = variables["params"]["body"]

            def step(inputs, _):
                return inputs @ body @ body.T, None

            last, _ = jax.lax.scan(step, batch[0], length=10)
            return Losses({"sum": last.sum(axis=1)}, {}, variables["batch_stats"])

        return objective


def test_every_step_of_a_scan_is_counted():
    config = runs.config_with({"model.width": 100, "train.batch_size": 256})
    schedule = Schedule.from_dict(config.train.to_dict())
    cost = measure(Recurrent(config), schedule, schedule.phases[0])
    # Ten steps of two products, each with two more in the gradient, of 2 x 3 x 100 operations.
    assert cost.flops == pytest.approx(10 * 2 * 3 * 600, rel=0.1)
    assert cost.gradient_bytes == 3 * 100 * 4


def test_the_estimate_is_compute_plus_a_ring():
    table = as_table(Cost(1e9, 8 * 10**6), Hardware(1, 1, 100), examples=10).splitlines()
    assert table[2] == "| 1 | 10 | 10.0 | 0.0 | 1,000 | 100% |"
    # 14 hops of a millisecond and a tenth.
    assert table[3] == "| 8 | 80 | 10.0 | 15.4 | 3,150 | 39% |"
