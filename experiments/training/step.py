"""The compiled training step, and the only use of `pmap`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import traverse_util
from jaxtyping import Array, Float, Int

from experiments import memory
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
    step: Any  # an int32 scalar, on the host or on the devices
    variables: Variables
    optimiser: optax.OptState  # of the parameters that the phase trains
    skipped: Any  # steps in a row whose gradient was not finite


def trainable_parameters(phase: Phase, variables: Variables) -> dict[str, Array]:
    flat = traverse_util.flatten_dict(variables["params"], sep="/")
    for field in ("trainable", "frozen"):
        for prefix in getattr(phase, field):
            if not any(path.startswith(prefix) for path in flat):
                raise InputError(
                    f"train.phases.{phase.name}.{field} matches no parameter with {prefix!r}."
                )
    trainable = {path: value for path, value in flat.items() if phase.trains(path)}
    if not trainable:
        raise InputError(f"train.phases.{phase.name}.trainable matches no parameter.")
    return trainable


def _with(variables: Variables, trainable: dict[str, Array]) -> Variables:
    flat = traverse_util.flatten_dict(variables["params"], sep="/") | trainable
    return {**variables, "params": traverse_util.unflatten_dict(flat, sep="/")}


def restarted(phase: Phase, variables: Variables, first: Variables) -> Variables:
    return _with(variables, trainable_parameters(phase, first))


def fresh_state(schedule: Schedule, phase: Phase, variables: Variables, step: int) -> TrainState:
    """A state on the host, with an optimiser that has seen nothing."""
    start = jax.jit(optimiser_for(schedule).init)
    optimiser = jax.device_get(start(trainable_parameters(phase, variables)))
    variables = {"batch_stats": {}, **jax.device_get(variables)}
    return TrainState(np.array(step, np.int32), variables, optimiser, np.array(0, np.int32))


def replicate(state: TrainState) -> TrainState:
    """A copy on each of this host's devices, which is how `pmap` takes and returns it."""
    mesh = jax.sharding.Mesh(np.array(jax.local_devices()), DEVICES)
    return jax.device_put(state, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec()))


class Stepper:
    """Runs up to `steps_per_call` steps of one phase in a call, on all devices."""

    def __init__(self, schedule: Schedule, phase: Phase, objective: Objective, seed: int) -> None:
        self._schedule, self._phase, self._objective = schedule, phase, objective
        self._seed, self._calls, self._compiled = np.uint32(seed), 0, False
        self.mapped = jax.pmap(
            self._steps, DEVICES, in_axes=(None, 0, 0, None, None), out_axes=None, donate_argnums=0
        )

    def __call__(self, state: TrainState, batches: Sequence[Any]) -> tuple[TrainState, Metrics]:
        """Takes this host's batch for each step. Returns the metrics summed over the steps."""
        if not self._compiled:
            self.compile(state, batches[0])
        # Neither the compiler's memory nor the first call's scratch space is ever used again.
        if self._calls < 2:
            memory.release_freed_memory()
        self._calls += 1
        return self.mapped(state, *self.arguments(batches))

    def compile(self, state: TrainState, batch: Any) -> None:
        """Leaves the first call on arrays like these nothing to compile. It runs no step."""
        self.mapped.lower(state, *self.arguments([batch])).compile()
        self._compiled = True

    def arguments(self, batches: Sequence[Any]) -> tuple[Any, ...]:
        """What `mapped` takes after the state."""
        capacity, devices = self._schedule.steps_per_call, jax.local_device_count()
        padded = [*batches, *[batches[-1]] * (capacity - len(batches))]

        def by_device(*steps: np.ndarray) -> np.ndarray:
            shape = (devices, len(steps[0]) // devices, *steps[0].shape[1:])
            return np.stack([part.reshape(shape) for part in steps], axis=1)

        # Each example's place in the global batch. A pod need not number its chips host by host.
        size = len(jax.tree.leaves(batches)[0])
        places = (jax.process_index() * size + np.arange(size, dtype=np.int32)).reshape(devices, -1)
        return jax.tree.map(by_device, *padded), places, np.int32(len(batches)), self._seed

    def _steps(
        self, state: TrainState, batches: Any, places: Array, count: Array, seed: Array
    ) -> tuple[TrainState, Metrics]:
        traced_once = jax.jit(self._step)

        def step(index: Any, state: TrainState) -> tuple[TrainState, Metrics]:
            return traced_once(state, jax.tree.map(lambda part: part[index], batches), places, seed)

        def add_step(index: Array, carry: tuple[TrainState, Metrics]) -> tuple[TrainState, Metrics]:
            state, metrics = step(index, carry[0])
            return state, jax.tree.map(jnp.add, carry[1], metrics)

        if self._schedule.steps_per_call == 1:
            return step(0, state)
        # The count is traced, so a run may pause at any step without compiling again.
        totals = jax.tree.map(jnp.zeros_like, jax.eval_shape(step, 0, state)[1])
        return jax.lax.fori_loop(0, count, add_step, (state, totals))

    def _step(
        self, state: TrainState, batch: Any, places: Int[Array, " batch"], seed: Array
    ) -> tuple[TrainState, Metrics]:
        key, shared = jax.random.split(jax.random.fold_in(stream(seed, NOISE_STREAM), state.step))

        def loss(trainable: dict[str, Array], batch: Any, places: Array) -> tuple[Array, Any]:
            variables = _with(state.variables, trainable)
            randomness = Randomness(jax.vmap(jax.random.fold_in, (None, 0))(key, places), shared)
            terms, readings, statistics = self._objective(variables, batch, randomness, state.step)
            metrics = {f"loss/{name}": term.mean() for name, term in terms.items()}
            metrics["loss"] = jnp.stack(list(metrics.values())).sum()
            return metrics["loss"], (metrics | jax.tree.map(jnp.mean, readings), statistics)

        trainable = trainable_parameters(self._phase, state.variables)
        differentiate = functools.partial(jax.grad(loss, has_aux=True), trainable)
        gradients, (metrics, statistics) = _mean_over_parts(
            differentiate, (batch, places), self._schedule.accumulate
        )
        gradients, metrics, statistics_norm = jax.lax.pmean(
            (gradients, metrics, optax.tree.norm(statistics)), DEVICES
        )

        rate, norm = self._phase.rate(state.step), optax.tree.norm(gradients)
        directions, optimiser = optimiser_for(self._schedule).update(gradients, state.optimiser)
        moved = jax.tree.map(lambda value, way: value - rate * way, trainable, directions)
        finite = jnp.isfinite(norm) & jnp.isfinite(metrics["loss"]) & jnp.isfinite(statistics_norm)
        trainable, optimiser, statistics = optax.tree.where(
            finite,
            (moved, optimiser, statistics),
            (trainable, state.optimiser, state.variables["batch_stats"]),
        )
        variables = {**_with(state.variables, trainable), "batch_stats": statistics}
        skipped = jnp.where(finite, 0, state.skipped + 1)
        metrics |= {"learning_rate": rate, "gradient_norm": norm, "skipped": 1.0 - finite}
        return TrainState(state.step + 1, variables, optimiser, skipped), metrics


def _mean_over_parts(function: Callable[..., Any], arguments: tuple[Any, ...], parts: int) -> Any:
    """Part j has every example whose place is j modulo `parts`, so no layout changes it."""
    if parts == 1:
        return function(*arguments)
    traced_once = jax.jit(function)

    def split(array: Array) -> Array:
        return array.reshape(len(array) // parts, parts, *array.shape[1:]).swapaxes(0, 1)

    def add(mean: Any, numbered: tuple[Array, Any]) -> tuple[Any, None]:
        # A running mean leaves exactly as it was what is the same in every part.
        number, part = numbered
        return jax.tree.map(lambda m, x: m + (x - m) / number, mean, traced_once(*part)), None

    stacked = jax.tree.map(split, arguments)
    shapes = jax.eval_shape(traced_once, *jax.tree.map(lambda array: array[0], stacked))
    zeros = jax.tree.map(jnp.zeros_like, shapes)
    return jax.lax.scan(add, zeros, (jnp.arange(1, parts + 1), stacked))[0]
