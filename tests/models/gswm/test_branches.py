"""The branching prior, against frequencies and integrals, and learning a fork from tracks."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import stats

from gswm_jax.distributions import Gaussian
from gswm_jax.errors import InputError
from gswm_jax.models import gswm
from gswm_jax.models.gswm.beliefs import Belief
from gswm_jax.models.gswm.branches import Branches
from gswm_jax.models.gswm.forecast import forecast_error
from gswm_jax.models.gswm.sequences import bound
from tests.trained import untrained


def mixture(weights, means=0.0, objects=1):
    shape = (len(weights), objects, 1)
    mean = jnp.broadcast_to(jnp.array(means).reshape(-1, 1, 1), shape)
    log_weights = jnp.broadcast_to(jnp.log(jnp.array(weights))[:, None], shape[:2])
    return Branches(Belief(Gaussian(mean, jnp.ones(shape))), log_weights)


def test_branches_are_drawn_by_weight_and_the_rarest_never():
    weights, count = np.array([0.2, 0.01, 0.49, 0.3]), 20_000
    noise = jnp.asarray(stats.logistic.ppf((np.arange(count) + 0.5) / count), jnp.float32)
    drawn = mixture(weights, objects=count).draw(noise)
    expected = np.array([0.2, 0, 0.49, 0.3]) / 0.99
    np.testing.assert_allclose(np.bincount(drawn, minlength=4) / count, expected, atol=2e-4)


def test_zero_noise_takes_the_likeliest_branch_and_the_wildest_a_possible_one():
    drawn = mixture([0.3, 0.001, 0.699], objects=3).draw(jnp.array([0.0, -80.0, jnp.inf]))
    assert drawn.tolist() == [2, 0, 0]


@pytest.mark.parametrize(("means", "slack"), [((0.0, 12.0), 1e-4), ((0.0, 1.0), 0.2)])
def test_the_divergence_bounds_the_integral(means, slack):
    x, weights = np.linspace(-10, 10, 20_001), (0.3, 0.7)
    posterior = stats.norm.pdf(x, 0.5, 0.6)
    prior = sum(w * stats.norm.pdf(x, mean) for w, mean in zip(weights, means, strict=True))
    exact = np.trapezoid(posterior * np.log(posterior / prior), x)
    ours = mixture(weights, means).divergence_of(Gaussian(jnp.array([[0.5]]), jnp.array([[0.6]])))
    assert exact - 1e-5 <= ours[0] <= exact + slack


def test_a_model_without_a_state_cannot_branch():
    with pytest.raises(InputError, match="state_size"):
        gswm.GSWMConfig(prior="BranchingPrior", state_size=0)


def test_a_late_arrival_is_forecast_as_if_its_clip_began_with_it():
    config = dataclasses.replace(gswm.NARROW, slots=1, prior="BranchingPrior")
    model = untrained.random_model(gswm.GSWM(config))
    objects = jax.tree.map(
        lambda x: jnp.broadcast_to(x, (1, 7, *x.shape)), gswm.Objects.absent(config, 1)
    ).replace(
        presence=jnp.ones((1, 7, 1)),
        where=jax.random.uniform(jax.random.key(0), (1, 7, 1, 4)),
        id=jnp.array([[[3], [3], [8], [8], [8], [8], [8]]]),
    )

    def errors(first, observed):
        clip = gswm.Scene(jax.tree.map(lambda x: x[:, first:], objects), None)
        score = jax.jit(forecast_error, static_argnums=0)
        return score(model.network, model.variables, clip, jnp.array([observed]))["position"][0]

    assert errors(2, 3)[1:].all()
    np.testing.assert_allclose(errors(0, 5), np.pad(errors(2, 3), (2, 0)), rtol=1e-5)
    assert not errors(0, 3).any()  # seen once, it has no known velocity


def test_the_forecast_objective_learns_a_fork_and_its_odds():
    """An object goes down, and at its fourth frame turns left once in four times, else right."""
    config = dataclasses.replace(
        gswm.NARROW, slots=1, prior="BranchingPrior", calm_start=False, hidden_size=32
    )
    model = gswm.GSWM(config)
    variables = jax.jit(model.init)(jax.random.key(0))
    moves = np.zeros((4, 4, 1, 2), np.float32)
    moves[:, 1:, 0, 1], moves[:, 3, 0, 0] = 0.1, [-0.1, 0.1, 0.1, 0.1]
    absent = gswm.Objects.absent(config, 1)
    objects = jax.tree.map(lambda x: jnp.broadcast_to(x, (4, 4, *x.shape)), absent)
    objects = objects.replace(
        presence=jnp.ones((4, 4, 1)),
        where=jnp.pad(moves.cumsum(axis=1), [(0, 0)] * 3 + [(2, 0)], constant_values=0.2),
        motion=jnp.asarray(moves),
    )

    def loss(variables):
        terms = forecast_error(model, variables, gswm.Scene(objects, None), jnp.full(4, 3))
        return (terms["position"] + terms["choice"]).sum()

    @jax.jit
    def learn_and_sample(variables):
        adam = optax.adam(optax.cosine_decay_schedule(1e-2, 400))

        def step(carry, _):
            updates, moments = adam.update(jax.grad(loss)(carry[0]), carry[1])
            return (optax.apply_updates(carry[0], updates), moments), None

        (variables, _), _ = jax.lax.scan(step, (variables, adam.init(variables)), length=400)
        memory = bound(model, variables, "prior_memory.initial")(1)
        for time in range(3):
            last = jax.tree.map(lambda x: x[0, time], objects)  # noqa: B023
            memory = bound(model, variables, "remember_in_prior")(last, memory, None)
        noise = jax.tree.map(lambda x: x[:, 0], gswm.zero_noise(config, 400, 1).propagation)
        noise = noise.replace(presence=jax.scipy.special.logit(jnp.linspace(0.5, 1, 400))[:, None])
        imagine = jax.vmap(bound(model, variables, "propagation.imagine"), (None, None, 0))
        return imagine(last, memory.hidden, noise).position[:, 0]

    ends = np.asarray(learn_and_sample(variables))
    np.testing.assert_allclose(np.abs(ends), np.broadcast_to([0.1, 0.3], ends.shape), atol=0.01)
    assert (ends[:, 0] < 0).mean() == pytest.approx(0.25, abs=0.03)
