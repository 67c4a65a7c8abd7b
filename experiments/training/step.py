"""The compiled training step, and the only use of `pmap`."""

from collections.abc import Sequence
from typing import Any

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import traverse_util
from jaxtyping import Array, Float, Int

from experiments.training.optimisers import optimiser_for
from experiments.training.schedule import Phase, Schedule
from experiments.training.task import DEVICES, Objective, Randomness, Variables
from gswm_jax.errors import InputError

Metrics = dict[str, Float[Array, "..."]]

INIT_STREAM, NOISE_STREAM = range(2)


def stream(seed: int | Int[Array, ""], index: int) -> Array:
    return jax.random.fold_in(jax.random.key(seed), index)


@flax.struct.dataclass
class TrainState:
    step: Int[Array, ""]
    variables: Variables
    optimiser: optax.OptState  # of the parameters that the phase trains
    skipped: Int[Array, ""]  # steps in a row whose gradient was not finite


def _trainable(phase: Phase, variables: Variables) -> dict[str, Array]:
    flat = traverse_util.flatten_dict(variables["params"], sep="/")
    trainable = {path: value for path, value in flat.items() if phase.trains(path)}
    if not trainable:
        raise InputError(f"train.phases.{phase.name}.trainable matches no parameter.")
    return trainable


def _with(variables: Variables, trainable: dict[str, Array]) -> Variables:
    flat = traverse_util.flatten_dict(variables["params"], sep="/") | trainable
    return {**variables, "params": traverse_util.unflatten_dict(flat, sep="/")}


def fresh_state(schedule: Schedule, phase: Phase, variables: Variables, step: int) -> TrainState:
    """A state on the host, with an optimiser that has seen nothing."""
    start = jax.jit(optimiser_for(schedule).init)
    optimiser = jax.device_get(start(_trainable(phase, variables)))
    variables = {"batch_stats": {}, **jax.device_get(variables)}
    return TrainState(np.array(step, np.int32), variables, optimiser, np.array(0, np.int32))


def replicate(state: TrainState) -> TrainState:
    mesh = jax.sharding.Mesh(np.array(jax.devices()), DEVICES)
    return jax.device_put(state, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec()))


class Stepper:
    """Runs up to `steps_per_call` steps of one phase in a call, on all devices."""

    def __init__(self, schedule: Schedule, phase: Phase, objective: Objective, seed: int) -> None:
        self._schedule, self._phase, self._objective = schedule, phase, objective
        self._seed = np.uint32(seed)
        self._run = jax.pmap(
            self._steps, DEVICES, in_axes=(None, 0, None, None), out_axes=None, donate_argnums=0
        )

    def __call__(self, state: TrainState, batches: Sequence[Any]) -> tuple[TrainState, Metrics]:
        """Takes this host's batch for each step. Returns the metrics summed over the steps."""
        capacity, devices = self._schedule.steps_per_call, jax.local_device_count()
        padded = [*batches, *[batches[-1]] * (capacity - len(batches))]

        def by_device(*steps: np.ndarray) -> np.ndarray:
            return np.stack([part.reshape(devices, -1, *part.shape[1:]) for part in steps], axis=1)

        stacked = jax.tree.map(by_device, *padded)
        return self._run(state, stacked, np.int32(len(batches)), self._seed)

    def _steps(
        self, state: TrainState, batches: Any, count: Array, seed: Array
    ) -> tuple[TrainState, Metrics]:
        traced_once = jax.jit(self._step)

        def step(index: Any, state: TrainState) -> tuple[TrainState, Metrics]:
            return traced_once(state, jax.tree.map(lambda part: part[index], batches), seed)

        def add_step(index: Array, carry: tuple[TrainState, Metrics]) -> tuple[TrainState, Metrics]:
            state, metrics = step(index, carry[0])
            return state, jax.tree.map(jnp.add, carry[1], metrics)

        if self._schedule.steps_per_call == 1:
            return step(0, state)
        # The count is traced, so a run may pause at any step without compiling again.
        totals = jax.tree.map(jnp.zeros_like, jax.eval_shape(step, 0, state)[1])
        return jax.lax.fori_loop(0, count, add_step, (state, totals))

    def _step(self, state: TrainState, batch: Any, seed: Array) -> tuple[TrainState, Metrics]:
        size = len(jax.tree.leaves(batch)[0])
        examples = jax.lax.axis_index(DEVICES) * size + jnp.arange(size)
        key, shared = jax.random.split(jax.random.fold_in(stream(seed, NOISE_STREAM), state.step))
        randomness = Randomness(jax.vmap(jax.random.fold_in, (None, 0))(key, examples), shared)

        def loss(trainable: dict[str, Array]) -> tuple[Array, tuple[Metrics, Variables]]:
            variables = _with(state.variables, trainable)
            terms, readings, statistics = self._objective(variables, batch, randomness, state.step)
            metrics = {f"loss/{name}": term.mean() for name, term in terms.items()}
            metrics["loss"] = jnp.stack(list(metrics.values())).sum()
            return metrics["loss"], (metrics | jax.tree.map(jnp.mean, readings), statistics)

        trainable = _trainable(self._phase, state.variables)
        gradients, (metrics, statistics) = jax.grad(loss, has_aux=True)(trainable)
        gradients, metrics = jax.lax.pmean((gradients, metrics), DEVICES)

        rate, norm = self._phase.rate(state.step), optax.tree.norm(gradients)
        directions, optimiser = optimiser_for(self._schedule).update(gradients, state.optimiser)
        moved = jax.tree.map(lambda value, way: value - rate * way, trainable, directions)
        finite = jnp.isfinite(norm) & jnp.isfinite(metrics["loss"])
        trainable, optimiser, statistics = optax.tree.where(
            finite,
            (moved, optimiser, statistics),
            (trainable, state.optimiser, state.variables["batch_stats"]),
        )
        variables = {**_with(state.variables, trainable), "batch_stats": statistics}
        skipped = jnp.where(finite, 0, state.skipped + 1)
        metrics |= {"learning_rate": rate, "gradient_norm": norm}
        return TrainState(state.step + 1, variables, optimiser, skipped), metrics
