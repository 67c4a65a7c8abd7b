"""The compiled step, against Optax on the toy objective."""

import dataclasses

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from experiments.training.schedule import Phase, Schedule
from experiments.training.step import Stepper, fresh_state, replicate
from experiments.training.task import Losses
from tests.experiments import runs, toy

PHASE = Phase("only", 0, 100, 0.05)
BATCHES = [(toy.INPUTS[first : first + 8], toy.TARGETS[first : first + 8]) for first in (0, 8, 16)]


def variables():
    return toy.ToyTask(runs.config_with()).init(jax.random.key(0))


def toy_objective(**fields):
    return lambda *arguments: toy.objective(toy.ModelConfig(**fields), *arguments)


def train(objective, batches=BATCHES, phase=PHASE, **fields):
    schedule = Schedule((phase,), 100, **fields)
    stepper = Stepper(schedule, phase, objective, seed=0)
    state = replicate(fresh_state(schedule, phase, variables(), 0))
    for first in range(0, len(batches), schedule.steps_per_call):
        state, metrics = stepper(state, batches[first : first + schedule.steps_per_call])
    return jax.device_get((state, metrics))


def test_it_is_adam_after_clipping():
    def errors(params, batch):
        return (jnp.tanh(batch[0] @ params["body"]) @ params["head"] - batch[1]) ** 2

    def objective(variables, batch, *_):
        return Losses({"fit": errors(variables["params"], batch)}, {}, variables["batch_stats"])

    optimiser = optax.chain(optax.clip_by_global_norm(0.3), optax.adam(0.05, b2=0.9))

    @jax.jit
    def update(params, moments, batch):
        gradients = jax.grad(lambda params: errors(params, batch).mean())(params)
        updates, moments = optimiser.update(gradients, moments)
        return optax.apply_updates(params, updates), moments

    params = variables()["params"]
    moments = optimiser.init(params)
    for batch in BATCHES:
        params, moments = update(params, moments, batch)
    state, _ = train(objective, clip_norm=0.3, beta2=0.9)
    chex.assert_trees_all_close(state.variables["params"], params, atol=1e-6)


def test_several_steps_a_call_change_nothing():
    singly, together = train(toy_objective())[0], train(toy_objective(), steps_per_call=2)[0]
    assert together.step == 3
    chex.assert_trees_all_close(together, singly, atol=1e-6)


def test_frozen_parameters_stay():
    state, _ = train(toy_objective(), phase=dataclasses.replace(PHASE, frozen=("head",)))
    before, after = variables()["params"], state.variables["params"]
    assert np.array_equal(before["head"], after["head"])
    assert not np.array_equal(before["body"], after["body"])


def test_without_batch_norm_accumulating_changes_nothing():
    whole, parts = (train(toy_objective(norm=False), accumulate=count) for count in (1, 4))
    chex.assert_trees_all_close(parts, whole, atol=1e-5)


def test_batch_norm_sees_every_other_example_and_its_average_moves_once():
    def objective(variables, batch, *arguments):
        losses = toy.objective(toy.ModelConfig(), variables, batch, *arguments)
        return losses._replace(readings={"spread": batch[1].var()})

    state, metrics = train(objective, BATCHES[:1], accumulate=2)
    inputs, targets = BATCHES[0]
    assert metrics["spread"] == pytest.approx((targets[::2].var() + targets[1::2].var()) / 2, 1e-5)
    mean = (inputs @ variables()["params"]["body"]).mean(axis=0)
    assert state.variables["batch_stats"]["mean"] == pytest.approx(0.1 * mean, abs=1e-6)


@pytest.mark.parametrize("fault", ["loss", "gradient", "statistics"])
def test_a_step_that_is_not_finite_changes_nothing_but_the_counts(fault):
    objective = toy_objective(fault=fault, fault_steps=(1, 3))
    before, (after, metrics) = train(objective, BATCHES[:1])[0], train(objective)
    assert (after.step, after.skipped, metrics["skipped"]) == (3, 2, 1)
    chex.assert_trees_all_equal(
        (after.variables, after.optimiser), (before.variables, before.optimiser)
    )
