"""What the recordings do not cover: extremes, other shapes, bfloat16, noise and the additions."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import traverse_util

from gswm_jax.errors import InputError
from gswm_jax.models import gswm
from gswm_jax.models.gswm import losses, sequences
from gswm_jax.models.gswm.noise import draw_discovery_frames
from gswm_jax.models.gswm.objects import Slots
from gswm_jax.models.gswm.selection import select
from tests.trained import untrained

CONFIG = dataclasses.replace(gswm.NARROW, frame_size=(24, 40), grid=(2, 3), slots=3, glimpse_size=8)
MODEL = gswm.GSWM(CONFIG)
VIDEO = jnp.asarray(np.random.default_rng(0).random((2, 3, 24, 40, 3), np.float32))
DISCOVERY, CHANGES = "discovery/attribute_head/layer2", "propagation/changes/layer2"


@pytest.fixture(scope="module")
def variables():
    return jax.jit(MODEL.init)(jax.random.key(0))


def with_outputs(variables, layer, outputs):
    """Pins some outputs of a layer, given by index."""
    flat = traverse_util.flatten_dict(variables["params"], sep="/")
    for index, value in outputs.items():
        flat[f"{layer}/kernel"] = flat[f"{layer}/kernel"].at[:, index].set(0)
        flat[f"{layer}/bias"] = flat[f"{layer}/bias"].at[index].set(value)
    return {"params": traverse_util.unflatten_dict(flat, sep="/")}


def bound(model, variables):
    noise = gswm.draw_noise(model.config, jax.random.split(jax.random.key(1), 2), 3)
    result = losses.evidence_bound(model, variables, VIDEO, noise, jnp.ones(3, bool), jnp.int32(0))
    return sum(result.terms.values()).sum(), result.scene.objects


loss_and_gradient = jax.jit(jax.value_and_grad(bound, 1, has_aux=True), static_argnums=0)


@pytest.mark.parametrize(
    ("discovery", "changes", "holds"),
    [
        ({0: 30}, {0: 30}, lambda objects: objects.presence.max() == 1),
        ({0: -30}, {0: -30}, lambda objects: objects.presence.max() < 1e-9),
        ({0: 30}, {0: -30}, lambda objects: objects.presence[:, 0].max() == 1),
        ({0: 30, 2: -200, 3: -200}, {}, lambda objects: not objects.size[:, 0].any()),
        ({0: 30, 4: 30}, {0: 30, 4: 30}, lambda objects: objects.position[..., 0].max() > 1.25),
    ],
    ids=["sure", "absent", "vanishing", "zero size", "outside the frame"],
)
def test_gradients_stay_finite(variables, discovery, changes, holds):
    extreme = with_outputs(with_outputs(variables, DISCOVERY, discovery), CHANGES, changes)
    (loss, objects), gradients = loss_and_gradient(MODEL, extreme)
    assert holds(objects)
    assert np.isfinite(loss)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradients))


def test_bfloat16_keeps_the_objects_and_the_loss_in_float32(variables):
    half = gswm.GSWM(dataclasses.replace(CONFIG, dtype="bfloat16"))
    loss, objects = jax.jit(bound, static_argnums=0)(half, variables)
    assert loss.dtype == objects.where.dtype == objects.presence.dtype == jnp.float32
    exact = loss_and_gradient(MODEL, variables)[0][0]
    assert loss != exact
    np.testing.assert_allclose(loss, exact, rtol=0.02)


def test_the_size_prior_is_square_in_pixels():
    width, height = jax.nn.sigmoid(CONFIG.size_logits(-1.0))
    assert width * 40 == pytest.approx(height * 24)


def test_noise_depends_on_the_example_and_the_frame_alone():
    keys = jax.random.split(jax.random.key(0), 3)
    whole, part = gswm.draw_noise(CONFIG, keys, 4), gswm.draw_noise(CONFIG, keys[1:], 2, 2)
    for large, small in zip(jax.tree.leaves(whole), jax.tree.leaves(part), strict=True):
        np.testing.assert_array_equal(large[1:, 2:], small)
    assert len(np.unique(whole.context)) == whole.context.size


def test_the_first_frame_always_discovers_and_half_of_the_rest():
    keys = jax.random.split(jax.random.key(0), 400)
    coins = jax.vmap(lambda key: draw_discovery_frames(CONFIG, key, 6))(keys)
    assert coins[:, 0].all()
    assert coins[:, 1:].mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(("overlap", "survivors"), [(1.0, 6), (0.1, 1)])
def test_duplicate_discoveries_are_dropped(variables, overlap, survivors):
    model = gswm.GSWM(dataclasses.replace(CONFIG, duplicate_overlap=overlap))
    sure_and_huge = with_outputs(variables, DISCOVERY, {0: 30, 2: 30, 3: 30})
    noise = jax.tree.map(lambda x: x[0, 0], gswm.zero_noise(CONFIG, 1, 1).discovery)
    features, zero = jnp.zeros((6, CONFIG.embedding_size)), jnp.int32(0)
    discover = jax.jit(sequences.bound(model, sure_and_huge, "discovery"))
    candidates, _ = discover(features, None, noise, zero, zero)
    assert (candidates.presence > 0.5).sum() == survivors


def test_with_no_correction_an_object_coasts_and_forgets_its_depth(variables):
    config = dataclasses.replace(CONFIG, momentum=True, depth_decay=0.25)
    no_move = with_outputs(variables, CHANGES, {4: 0, 5: 0})
    objects = gswm.Objects.absent(config, 1).replace(
        motion=jnp.array([[0.1, -0.2]]), depth=jnp.array([4.0])
    )
    noise = jax.tree.map(lambda x: x[0, 0, :1], gswm.zero_noise(config, 1, 1).propagation)
    imagine = jax.jit(sequences.bound(gswm.GSWM(config), no_move, "propagation.imagine"))
    for _ in range(2):
        objects = imagine(objects, jnp.zeros((1, config.memory_size)), noise)
    np.testing.assert_allclose(objects.position, [[0.2, -0.4]], atol=1e-6)
    np.testing.assert_allclose(objects.depth, [2.25])


def test_imagining_holds_a_still_background_and_the_looks_last_seen():
    config = dataclasses.replace(
        CONFIG, background=True, still_background=True, second_look=True, size_step=0.0
    )
    model = untrained.random_model(gswm.GSWM(config))

    @jax.jit
    def run(variables):
        state = gswm.initial_state(model.network, variables, 2)
        state, seen = gswm.observe(model.network, variables, state, VIDEO, None, jnp.arange(3) == 0)
        return seen, gswm.imagine(model.network, variables, state, 5)[1]

    seen, future = run(model.variables)
    for read in (
        lambda scene: scene.context,
        lambda scene: scene.objects.by_slot().what,
        lambda scene: scene.objects.by_slot().size,
        lambda scene: scene.objects.by_slot().depth,
    ):
        assert (read(seen)[:, -1] != read(seen)[:, -2]).all()
        np.testing.assert_array_equal(read(future)[:, -1], read(seen)[:, -1])
    assert (future.objects.position[:, -1] != seen.objects.position[:, -1]).all()


def test_survivors_keep_their_slots_and_newcomers_take_the_free_ones():
    old = gswm.Objects.absent(CONFIG, 3).replace(
        presence=jnp.array([0.9, 0.1, 0.8]), id=jnp.array([7, 8, 9]), slot=jnp.array([2, 0, 1])
    )
    new = gswm.Objects.absent(CONFIG, 6).replace(
        presence=jnp.array([0, 0, 0.95, 0, 0.2, 0]), id=20 + jnp.arange(6)
    )
    slots = Slots(old, None)
    assert select(new, slots, True).objects.by_slot().id.tolist() == [22, 9, 7]
    assert select(new, slots, False).objects.by_slot().id.tolist() == [8, 9, 7]


def test_the_published_presets_leave_out_the_additions():
    assert len(gswm.PRESETS) == 11
    for config in gswm.PRESETS.values():
        assert config.duplicate_overlap == 1 and config.discovery_norm
        assert not config.motion_features and not config.calm_start
        assert not (config.momentum or config.depth_decay or config.colour_tolerance)
        assert not (config.still_background or config.second_look)
        assert config.context_weight == 1 and config.posterior_environment


@pytest.mark.parametrize(
    "field", [{"slots": 0}, {"frame_size": (64, 4096)}, {"environment": "x"}, {"dtype": "float16"}]
)
def test_a_bad_setting_is_named(field):
    with pytest.raises(InputError, match=f"model.{next(iter(field))} is"):
        gswm.GSWMConfig(**field)
