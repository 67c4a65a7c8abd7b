import itertools

import jax
import numpy as np
import pytest
from scipy import special

from gswm_jax.models.air import AIR, AIRConfig
from gswm_jax.models.air.counts import count_kl
from tests.stills import untrained


def test_the_counts_kl_is_that_of_every_outcome_of_the_coins():
    logits = np.array([2.0, 0.3, -1.0, 0.7], np.float32)
    heads, belief = special.expit(logits), np.zeros(5)
    for coins in itertools.product((0, 1), repeat=4):
        belief[np.cumprod(coins).sum()] += np.where(coins, heads, 1 - heads).prod()
    prior = 1e-6 ** np.arange(5)
    expected = special.rel_entr(belief, prior / prior.sum()).sum()
    assert float(jax.jit(count_kl, static_argnums=1)(logits, 1e-6)) == pytest.approx(expected)


def test_the_default_has_the_supplements_layers():
    shapes = untrained.weight_shapes(AIR(AIRConfig()))
    later = [(3, 3, 8, 8), (3, 3, 8, 16), (3, 3, 16, 16)]
    upsampling = [(3, 3, 8, 3), (3, 3, 8, 8), (3, 3, 16, 8), (3, 3, 16, 16)]
    expected = {
        "reader": [(3, 3, 6, 8), *later, (512, 1024), (12 * 12 * 16, 256)],
        "presence_head": [(64, 1), (128, 64), (256, 128)],
        "box_head": [(256, 8), (256, 256), (256, 256)],
        "crop_encoder": [(3, 3, 3, 8), *later, (5 * 5 * 16, 256)],
        "code": [(256, 32 + 32)],
        "decoder": [*upsampling, (32, 256), (256, 400)],
    }
    assert {name: untrained.kernels(shapes, name) for name in expected} == expected


def test_every_weight_is_trained_in_bfloat16_with_rematerialisation():
    config = AIRConfig(**untrained.TINY, background="inferred", dtype="bfloat16", remat=True)
    loss, untouched = untrained.loss_and_untrained_weights(AIR(config))
    assert loss.dtype == np.float32 and np.isfinite(loss)
    assert not untouched


def test_the_picture_is_the_sum_of_the_present_layers():
    network = AIR(AIRConfig(**untrained.TINY, narrow=True))
    variables, image = untrained.random_weights(network), untrained.image(network.config)
    output = variables["params"]["presence_head"]["Dense_0"]
    output["kernel"][:], output["bias"][:] = 0, special.logit(0.75)
    found = untrained.quickly(lambda v: network.apply(v, image, method="decompose"))(variables)
    found = jax.device_get(found)

    np.testing.assert_allclose(found.presence, 0.75 ** np.arange(1, 4), rtol=1e-5)
    assert found.present.tolist() == [True, True, False]
    added = found.layers - found.background[:, None]
    assert added[1].any() and not added[2].any()
    np.testing.assert_allclose(found.picture, found.background[:, None] + added.sum(0), atol=1e-6)
    distances = ((found.layers[:2] - image) ** 2).sum(axis=2)
    chosen = np.take_along_axis(distances, found.owners[None], axis=0)[0]
    np.testing.assert_allclose(chosen, distances.min(axis=0), atol=1e-6)
