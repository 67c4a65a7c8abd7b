"""The direction of a step. A phase's learning rate scales it."""

import jax
import optax
from jaxtyping import Array

from experiments.training.schedule import Schedule
from gswm_jax.errors import choose

_ADAM_STEP_SIZE = 0.2  # the typical size of an entry of Adam's direction
_NARROWEST_MATRIX = 5


def _adam(schedule: Schedule) -> optax.GradientTransformation:
    return optax.scale_by_adam(b2=schedule.beta2)


def _muon(schedule: Schedule) -> optax.GradientTransformation:
    """Orthogonalised momentum for dense kernels, and Adam for the rest, at one learning rate."""

    def kinds(parameters: dict[str, Array]) -> dict[str, str]:
        return {
            path: "muon" if array.ndim == 2 and min(array.shape) >= _NARROWEST_MATRIX else "adam"
            for path, array in parameters.items()
        }

    def axes(matrices: optax.Params) -> optax.Params:
        return jax.tree.map(lambda _: optax.contrib.MuonDimensionNumbers(), matrices)

    muon = optax.chain(
        optax.contrib.scale_by_muon(beta=0.9, weight_dimension_numbers=axes),
        optax.stateless_with_tree_map(lambda way, _: way * _ADAM_STEP_SIZE * max(way.shape) ** 0.5),
    )
    return optax.partition({"muon": muon, "adam": _adam(schedule)}, kinds)


def optimiser_for(schedule: Schedule) -> optax.GradientTransformation:
    build = choose({"adam": _adam, "muon": _muon}, schedule.optimiser, "train.optimiser")
    return optax.chain(optax.clip_by_global_norm(schedule.clip_norm), build(schedule))
