import dataclasses
import functools
import re

import chex
import jax
import numpy as np

from gswm_jax.models.gmioo import GMIOO, GMIOOConfig
from gswm_jax.models.gmioo.model import negative_bound
from tests.stills import untrained

SMALL = GMIOOConfig(**untrained.TINY, shape_size=2, colour_size=2, iterations=1)


def test_the_default_has_the_supplements_layers():
    shapes = untrained.weight_shapes(GMIOO(GMIOOConfig()))

    def reader(planes, side):
        convolutions = [(3, 3, *pair) for pair in [(planes, 8), (8, 8), (8, 16), (16, 16)]]
        return sorted([*convolutions, ((side // 4) ** 2 * 16, 256), (256 + 256, 4 * 256)])

    upsampling = [(3, 3, *pair) for pair in [(16, 16), (16, 8), (8, 8), (8, 1)]]
    expected = {
        "across_objects": reader(6, 48),
        "where_start": [(256, 256), (256, 256), (512, 1024)],
        "where_update": reader(12, 48),
        "what_start": reader(6, 20),
        "what_update": reader(12, 20),
        "background_start": reader(3, 48),
        "background_update": reader(9, 48),
        "box_head": [(256, 8), (256, 256), (256, 256)],
        "heads/presence": [(64, 3), (128, 64), (512, 128)],
        "heads/shape_decoder": [*sorted(upsampling), (32, 256), (256, 400)],
        "heads/colour_decoder": [(16, 3), (16, 16), (32, 16)],
    }
    assert {name: untrained.kernels(shapes, f"inference/{name}") for name in expected} == expected


def test_every_weight_is_trained_in_bfloat16_with_rematerialisation():
    network = GMIOO(dataclasses.replace(SMALL, dtype="bfloat16", remat=True))
    loss, untouched = untrained.loss_and_untrained_weights(network)
    assert loss.dtype == np.float32 and np.isfinite(loss)
    assert not untouched


def test_each_ablation_and_a_known_background_drop_their_networks():
    def modules(**fields):
        shapes = untrained.weight_shapes(GMIOO(dataclasses.replace(SMALL, **fields)))
        return {path.split("/")[1] for path in shapes} - {"box_head", "heads"}

    starts = {"across_objects", "where_start", "what_start"}
    assert modules(iterations=0, background="known") == starts
    updates = {"where_update", "what_update", "background_update", "background_head"}
    assert modules(initialiser="random") == updates


def test_the_program_does_not_grow_with_slots_or_iterations():
    variables = untrained.random_weights(GMIOO(SMALL))

    def operations(slots, iterations):
        network = GMIOO(dataclasses.replace(SMALL, slots=slots, iterations=iterations))
        program = jax.make_jaxpr(network.apply)(variables, untrained.image(SMALL))
        return str(program).count("conv_general_dilated"), str(program).count("dot_general")

    assert operations(3, 2) == operations(10, 5)


def test_strictness_changes_the_gradient_and_never_the_bound():
    config = dataclasses.replace(
        SMALL, iterations=0, first_sigma=0.6, object_cost=40.0, strictness_steps=(10, 20)
    )
    config = dataclasses.replace(config, narrow=True, background="known", fixed_size=True)
    network, image = GMIOO(config), untrained.image(config)
    infer = untrained.quickly(lambda v: network.bind(v).inference(image, None, 0))
    belief = jax.tree.map(lambda leaf: leaf[0], infer(untrained.random_weights(network)))
    np.testing.assert_array_equal(belief.slots.box[:, :2], config.object_size)

    @untrained.quickly
    def terms_and_slopes(step):
        def terms(logit):
            changed = belief._replace(slots=belief.slots._replace(logit=logit))
            found = negative_bound(config, image, changed, step)
            return {name: found[name] for name in ("reconstruction", "presence")}

        return terms(belief.slots.logit), jax.jacrev(terms)(belief.slots.logit)

    (loose, early), (strict, late) = terms_and_slopes(10), terms_and_slopes(20)
    chex.assert_trees_all_close(loose, strict, rtol=1e-5)
    np.testing.assert_allclose(late["reconstruction"], 4 * early["reconstruction"], rtol=1e-4)
    zeta = jax.nn.sigmoid(belief.slots.logit)
    charged = late["presence"] - early["presence"]
    np.testing.assert_allclose(charged, 40 * zeta * (1 - zeta), rtol=1e-4)


def test_training_may_refine_less_than_decomposing_does():
    def program(method, **fields):
        network = GMIOO(dataclasses.replace(SMALL, narrow=True, **fields))
        variables = jax.eval_shape(network.fresh, jax.random.key(0))
        apply = functools.partial(network.apply, method=method)
        return re.findall(r"length=(\d+)", str(jax.make_jaxpr(apply)(variables, image)))

    image = untrained.image(SMALL)
    training = program("__call__", iterations=7, training_iterations=5)
    assert "5" in training and "7" not in training
    assert "7" in program("decompose", iterations=7, training_iterations=5)
