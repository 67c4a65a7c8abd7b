import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, special, stats

from gswm_jax.distributions import Gaussian, bernoulli_kl


def test_gaussian_density_and_divergence_match_scipy():
    ours, prior = (
        Gaussian(jnp.array(0.3), jnp.array(0.5)),
        Gaussian(jnp.array(-1.0), jnp.array(2.0)),
    )
    q, p = stats.norm(0.3, 0.5), stats.norm(-1, 2)
    assert ours.log_density(jnp.array(1.2)) == pytest.approx(q.logpdf(1.2))
    divergence, _ = integrate.quad(lambda x: q.pdf(x) * (q.logpdf(x) - p.logpdf(x)), -10, 10)
    assert ours.kl(prior) == pytest.approx(divergence)


@pytest.mark.parametrize("logit", [-30.0, -2.0, 0.0, 3.0, 30.0])
def test_bernoulli_divergence_is_right_and_has_a_finite_slope(logit):
    value, slope = jax.value_and_grad(bernoulli_kl)(jnp.array(logit), 1e-10)
    expected = stats.entropy(special.expit([logit, -logit]), [1e-10, 1 - 1e-10])
    assert value == pytest.approx(expected, rel=1e-5, abs=1e-9)
    assert np.isfinite(slope)
