import jax
import numpy as np
import pytest
from scipy import special, stats

from gswm_jax.models.gmioo import GMIOOConfig, occlusion, stick_breaking

TAU = np.array([(0.7, 1.3), (2.5, 0.4), (0.05, 3.0), (1.2, 0.9)], np.float32)
LOGIT = np.array([3, 0.5, -4, -1], np.float32)

stick_kl = jax.jit(stick_breaking.stick_kl, static_argnums=1)
presence_kl = jax.jit(stick_breaking.presence_kl)


def test_the_bound_is_the_value_that_the_authors_release_gives():
    total = stick_kl(TAU, 1e-3).sum() + presence_kl(TAU, LOGIT).sum()
    assert float(total) == pytest.approx(31.41109, abs=1e-4)


def test_the_presence_term_is_the_supplements_four_sums():
    first, second, both = special.digamma([*TAU.T, TAU.sum(axis=1)])
    expected = []
    for k, zeta in enumerate(special.expit(LOGIT), 1):
        c = special.softmax([second[j] + first[:j].sum() - both[: j + 1].sum() for j in range(k)])
        on = (first - both)[:k].sum()
        off = (
            c @ second[:k]
            + sum(first[j] * c[j + 1 :].sum() for j in range(k - 1))
            - sum(both[j] * c[j:].sum() for j in range(k))
            - c @ np.log(c)
        )
        expected.append(zeta * (np.log(zeta) - on) + (1 - zeta) * (np.log(1 - zeta) - off))
    np.testing.assert_allclose(presence_kl(TAU, LOGIT), expected, rtol=1e-4)


def test_monte_carlo_matches_the_sticks_and_lies_just_under_the_presence_bound():
    tau = np.array([(2, 1.5), (3, 1), (1.5, 2), (4, 2)], np.float32)
    belief = stats.beta(*np.float64(tau.T))
    sticks = belief.rvs((200_000, 4), random_state=0)
    sampled = (belief.logpdf(sticks) - stats.beta(0.3, 1).logpdf(sticks)).mean(axis=0)
    np.testing.assert_allclose(stick_kl(tau, 0.3), sampled, atol=0.01)

    zeta, prior = special.expit(LOGIT), sticks.cumprod(axis=1)
    exact = (special.rel_entr(zeta, prior) + special.rel_entr(1 - zeta, 1 - prior)).mean(axis=0)
    gap = presence_kl(tau, LOGIT) - exact
    assert abs(gap[0]) < 0.01  # one stick needs no bound
    assert (gap[1:] > 0).all() and (gap < 0.3).all()


def test_the_prior_turns_slot_k_on_with_the_mean_stick_to_the_power_k():
    draw = jax.jit(jax.vmap(lambda key: stick_breaking.draw_presence(key, 4, 2.0)))
    present = np.asarray(draw(jax.random.split(jax.random.key(0), 20_000)))
    np.testing.assert_allclose(present.mean(axis=0), (2 / 3) ** np.arange(1, 5), atol=0.012)


def test_layers_hide_those_behind_and_both_errors_are_those_of_their_pictures():
    random = np.random.default_rng(0)
    image, opacities, colours, background = (
        random.random(shape, np.float32) for shape in [(5, 3, 7), (4, 5, 7), (4, 3), 3]
    )
    layers = [*opacities, np.ones((5, 7))]
    gamma = np.array([a * (1 - opacities[:k]).prod(axis=0) for k, a in enumerate(layers)])
    flats = np.vstack([colours, background])[:, None, :, None]
    picture = (gamma[:, :, None] * flats).sum(axis=0)

    whole, behind = jax.jit(occlusion.compose)(opacities, colours, background)
    np.testing.assert_allclose(whole, picture, atol=1e-6)
    np.testing.assert_allclose(behind[-1], np.broadcast_to(flats[-1], image.shape))
    np.testing.assert_allclose(
        jax.jit(occlusion.squared_errors)(image, opacities, colours, background),
        [((image - picture) ** 2).sum(), (gamma[:, :, None] * (image - flats) ** 2).sum()],
        rtol=1e-5,
    )


def test_sharpness_multiplies_the_log_odds_of_a_pasted_shape():
    patch = np.random.default_rng(0).random((8, 8), np.float32)
    box, place = np.float32([0.5, 0.4, 0.1, -0.2]), jax.jit(occlusion.place, static_argnums=0)
    plain, sharp = (place(GMIOOConfig(sharpness=n), patch, box) for n in (1, 3))
    np.testing.assert_allclose(sharp, special.expit(3 * special.logit(plain)), atol=1e-5)
