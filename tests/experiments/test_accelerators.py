"""What can be checked of an accelerator's training step without one. Nothing here is compiled."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from experiments import configs
from experiments.training.schedule import Schedule
from experiments.training.step import Stepper, fresh_state
from gswm_jax.models import gswm
from gswm_jax.models.gswm import losses
from tests.experiments import runs


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("maze", {"data.train_episodes": 1, "data.evaluation_episodes": 1}),
        ("gmioo:shapes_rgb1_occluded", {"data.train_images": 1}),
    ],
)
def test_the_published_step_lowers_for_tpu_and_cuda(name, changes):
    common = {"data.source": "simulator", "model.dtype": "bfloat16", "model.remat": True}
    common |= {"train.accumulate": 2, "train.steps_per_call": 2}
    config = configs.resolve(runs.config_with(common | changes, name))
    task, schedule = config.task(config), Schedule.from_dict(config.train.to_dict())
    phase = schedule.phases[-1]
    task.prepare([phase])
    shapes = jax.eval_shape(task.init, jax.random.key(0))
    variables = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
    batch = next(task.batches(phase, variables, 0, schedule.batch_size, (0, 1)))
    stepper = Stepper(schedule, phase, task.objective(phase), seed=0)
    state = jax.eval_shape(lambda: fresh_state(schedule, phase, variables, 0))

    export = jax.export.export(jax.jit(stepper.mapped), platforms=["tpu", "cuda"])
    exported = export(state, *stepper.arguments([batch]))
    module = exported.mlir_module()
    assert "callback" not in module and "lapack" not in module
    assert "xbf16>" in module
    # Weights, the optimiser's moments and the losses stay float32.
    assert {str(value.dtype) for value in exported.out_avals} == {"float32", "int32"}


def test_remat_keeps_far_less_for_the_backward_pass():
    def kept_bytes(remat):
        model = gswm.GSWM(dataclasses.replace(gswm.NARROW, remat=remat))

        def loss(variables):
            noise = gswm.draw_noise(model.config, jax.random.split(jax.random.key(0), 16), 10)
            inputs = np.zeros((16, 10, 64, 64, 3), np.float32), noise, np.ones(10, bool)
            terms = losses.evidence_bound(
                model, variables, *jax.tree.map(jnp.asarray, inputs), jnp.array(0)
            ).terms
            return sum(term.sum() for term in terms.values())

        variables = jax.eval_shape(model.init, jax.random.key(0))
        kept = jax.eval_shape(lambda variables: jax.vjp(loss, variables)[1], variables)
        return sum(array.size * array.dtype.itemsize for array in jax.tree.leaves(kept))

    assert kept_bytes(remat=True) < kept_bytes(remat=False) / 3
