"""The model against float64 recordings of the authors' PyTorch release."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from gswm_jax import geometry
from gswm_jax.models import gswm
from gswm_jax.models.gswm.importer import import_state_dict
from gswm_jax.models.gswm.losses import evidence_bound
from tests.models.gswm import recorded

LOSS, OBJECTS, PICTURE, GRADIENT = 3e-6, 3e-5, 3e-3, 1e-2

# The quickly compiled code that conftest.py chooses rounds too coarsely for long recurrences.
_OPTIONS = {"xla_backend_optimization_level": 3}
if jax.__version__.startswith("0.10."):
    _OPTIONS["xla_cpu_use_fusion_emitters"] = True
jit = functools.partial(jax.jit, compiler_options=_OPTIONS)


@pytest.fixture(autouse=True)
def full_precision():
    """A CPU must agree as it runs by default. An accelerator's default products are coarser."""
    with jax.default_matmul_precision(None if jax.default_backend() == "cpu" else "highest"):
        yield


def assert_objects_match(objects, recording, prefix):
    ours, theirs = np.argsort(objects.id), np.argsort(recording[f"{prefix}/ids"])

    def by_id(array, order):
        order = order.reshape(order.shape + (1,) * (array.ndim - 3))
        return np.take_along_axis(np.asarray(array), order, axis=2)

    for field in ("presence", "depth", "where", "what"):
        np.testing.assert_allclose(
            by_id(getattr(objects, field), ours),
            by_id(recording[f"{prefix}/{field}"], theirs),
            atol=OBJECTS,
            rtol=0,
            err_msg=field,
        )
    # The release numbers objects on from the largest id so far, which sorts as ours do.
    np.testing.assert_array_equal(
        by_id(objects.id, ours)[:, 0], by_id(recording[f"{prefix}/ids"], theirs)[:, 0]
    )


def assert_last_frame_matches(frames, recording, prefix):
    last = geometry.from_planar(frames[:, -1])
    np.testing.assert_allclose(last, recording[f"{prefix}/last_frame"], atol=PICTURE, rtol=0)


@pytest.mark.parametrize("name", recorded.NAMES)
def test_tracking_and_imagination(name):
    model, recording = gswm.GSWM(gswm.preset(name)), recorded.arrays(name)
    variables = import_state_dict(model.config, recorded.state_dict(name))

    @jit
    def run(variables, video, discover):
        state = gswm.initial_state(model, variables, len(video))
        state, seen = gswm.observe(model, variables, state, video, discover=discover)
        _, imagined = gswm.imagine(model, variables, state, 4)
        scene = jax.tree.map(lambda *both: jnp.concatenate(both, axis=1), seen, imagined)
        return scene.objects, gswm.render(model, variables, scene).frame

    video = recording["video"] / np.float32(255)
    objects, frames = jax.tree.map(lambda x: x[:, :4], run(variables, video, np.ones(4, bool)))
    assert_objects_match(objects, recording, "track")
    assert_last_frame_matches(frames, recording, "track")

    if name != "single_ball_deter":
        objects, frames = run(variables, video, np.arange(4) == 0)
        assert_objects_match(objects, recording, "imagine")
        assert_last_frame_matches(frames, recording, "imagine")


@pytest.mark.parametrize("name", recorded.NAMES)
def test_training_pass(name):
    model, recording = gswm.GSWM(gswm.preset(name)), recorded.arrays(name)
    tensors = recorded.state_dict(name)

    def loss(tensors, video, noise, discover):
        variables = import_state_dict(model.config, tensors)
        terms, scene, picture, statistics, _ = evidence_bound(
            model, variables, video, noise, discover, jnp.int32(1000)
        )
        return sum(terms.values()).sum(axis=1).mean(), (terms, scene, picture.frame, statistics)

    gradients, (terms, scene, frames, statistics) = jax.jit(jax.grad(loss, has_aux=True))(
        tensors,
        recording["video"] / np.float32(255),
        recorded.noise(model.config, recording),
        recording["train/discover"],
    )

    assert_objects_match(scene.objects, recording, "train")
    assert_last_frame_matches(frames, recording, "train")

    terms = {key: np.asarray(term, np.float64) for key, term in terms.items()}
    np.testing.assert_allclose(sum(terms.values()).sum(axis=1), recording["train/loss"], rtol=LOSS)
    np.testing.assert_allclose(
        -terms.pop("reconstruction").sum(axis=1), recording["train/log_likelihood"], rtol=LOSS
    )
    assert len(terms) == 6
    for key, term in terms.items():
        expected = recording[f"train/kl/{key.removeprefix('kl_')}"]
        np.testing.assert_allclose(term, expected, rtol=LOSS, err_msg=key)

    stem = statistics["image_encoder"]["stem_norm"]
    for ours, theirs in (("mean", "running_mean"), ("var", "running_var")):
        expected = recording[f"train/first_batch_norm/{theirs}"]
        np.testing.assert_allclose(stem[ours], expected, atol=LOSS, rtol=0)

    names = [n.replace("encoder.conv1", "encoder.enc.0") for n in recording["train/gradient/names"]]
    expected_norms = recording["train/gradient/norm"]
    for key, norm, dot in zip(
        names, expected_norms, recording["train/gradient/dot_weight"], strict=True
    ):
        gradient, weight = np.asarray(gradients[key], np.float64), tensors[key]
        allowed = GRADIENT * (norm + 1e-4 * expected_norms.max())
        assert abs(np.linalg.norm(gradient) - norm) <= allowed, key
        # An error of that norm in a random direction moves the product by about this much.
        assert abs(np.vdot(gradient, weight) - dot) <= allowed * np.abs(weight).max(), key
    assert {key for key, gradient in gradients.items() if np.any(gradient)} <= set(names)
