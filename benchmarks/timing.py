"""What the benchmarks share: a training step as the loop runs it, and the table of times."""

import resource
import statistics
import time
from collections.abc import Callable, Iterable

import jax
import jax.numpy as jnp
from absl import flags

from experiments.training.schedule import Phase, Schedule
from experiments.training.step import Stepper, fresh_state, replicate
from experiments.training.task import Task

_REPEATS = flags.DEFINE_integer("repeats", 8, "Timed calls, after two that compile and warm up.", 2)

Work = Callable[[], object]
Case = tuple[str, Work]


def training_step(task: Task, schedule: Schedule, phase: Phase) -> Work:
    """From reading the batch to the updated weights."""
    task.prepare([phase])
    variables = task.init(jax.random.key(0))
    state = replicate(fresh_state(schedule, phase, variables, phase.start))
    stepper = Stepper(schedule, phase, task.objective(phase), seed=0)
    batches = task.batches(phase, variables, 0, schedule.batch_size * phase.batch_scale, (0, 1))

    def step() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(stepper(state, [next(batches)]))

    return step


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def matrix_product_rate(side: int = 2048) -> float:
    """The best of some large float32 products, in GFLOP/s."""
    square, matrix = jax.jit(lambda x: x @ x), jnp.ones((side, side))
    best = min(seconds(lambda: square(matrix).block_until_ready()) for _ in range(10))
    return 2 * side**3 / best / 1e9


def report(title: str, cases: Iterable[Case]) -> None:
    """Prints a Markdown table. Its peak memory is that of all the cases so far."""
    rate = matrix_product_rate()
    print(f"{title}; jax {jax.__version__}, {jax.devices()}, {rate:,.0f} GFLOP/s on a product\n")
    print("| Work | Mean, s | Range | First call | Peak host memory, GB |\n|---|---|---|---|---|")
    for name, work in cases:
        first, _, *rest = (seconds(work) for _ in range(2 + _REPEATS.value))
        times = f"{statistics.mean(rest):.3f} | {min(rest):.3f} to {max(rest):.3f} | {first:.1f}"
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"| {name} | {times} | {peak:.1f} |", flush=True)
