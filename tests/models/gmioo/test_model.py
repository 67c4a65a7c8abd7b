import dataclasses

import jax
import numpy as np

from gswm_jax.models.gmioo import GMIOO, GMIOOConfig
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
