import jax
import numpy as np
import pytest
from scipy import special, stats

from gswm_jax.models.nem import NEM, NEMConfig
from gswm_jax.models.nem.model import corrupt, costs, responsibilities
from tests.stills import untrained


def test_the_e_step_and_the_loss_are_those_of_a_gaussian_mixture():
    config = NEMConfig(**untrained.TINY, regulariser=0.2)
    random, image = np.random.default_rng(0), untrained.image(config)
    means, background = random.random((3, *image.shape), np.float32), random.random(3, np.float32)
    of_image, of_background = (
        stats.norm.logpdf(target, means, 0.25).sum(axis=2)
        for target in (image, background[:, None])
    )
    gamma = special.softmax(of_image, axis=0)

    shares = jax.jit(responsibilities, static_argnums=0)(config, image, means)
    np.testing.assert_allclose(shares, gamma, atol=1e-5)
    terms = jax.jit(costs, static_argnums=0)(config, image, background, means, shares)
    assert float(terms["reconstruction"]) == pytest.approx(-(gamma * of_image).sum(), rel=1e-4)
    elsewhere = -((1 - gamma) * of_background).sum()
    assert float(terms["regulariser"]) == pytest.approx(0.2 * elsewhere, rel=1e-4)


def test_the_noise_replaces_a_fifth_of_the_pixels_whole():
    noisy = np.asarray(
        jax.jit(corrupt, static_argnums=2)(jax.random.key(0), np.full((100, 3, 100), 2.0), 0.2)
    )
    replaced = noisy != 2
    assert (replaced == replaced[:, :1]).all()
    assert replaced.mean() == pytest.approx(0.2, abs=0.015)
    assert noisy[replaced].mean() == pytest.approx(0.5, abs=0.015)


def test_the_default_has_the_supplements_layers():
    channels = [(3, 32), (32, 64), (64, 128), (128, 64), (64, 32), (32, 3)]
    dense = [(6 * 6 * 128, 32), (32 + 16, 16), (16, 32), (32, 6 * 6 * 128)]
    found = untrained.kernels(untrained.weight_shapes(NEM(NEMConfig())), "")
    assert found == sorted([*((4, 4, *pair) for pair in channels), *dense])


def test_every_weight_is_trained_in_bfloat16_with_rematerialisation():
    config = NEMConfig(**untrained.TINY, iterations=2, whiten=True, dtype="bfloat16", remat=True)
    loss, untouched = untrained.loss_and_untrained_weights(NEM(config))
    assert loss.dtype == np.float32 and np.isfinite(loss)
    assert not untouched
