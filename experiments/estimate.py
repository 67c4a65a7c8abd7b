"""Counts a training step's FLOPs and gradient bytes, and estimates its time on many chips.

python -m experiments.estimate --config=NAME [--phase=NAME] [--chip_tflops=20] ...

The counts are XLA's. The times are arithmetic on the rates given, not measurements.
"""

import dataclasses
import functools
from typing import Any
from unittest import mock

import jax
from absl import flags

from experiments import command, configs, model_flags
from experiments.training.schedule import Phase, Schedule
from experiments.training.step import Stepper, fresh_state, trainable_parameters
from experiments.training.task import Task
from gswm_jax.errors import InputError, choose

CHIPS = (1, 8, 16, 64, 256)


@dataclasses.dataclass(frozen=True)
class Cost:
    flops: float  # of one example
    gradient_bytes: int


@dataclasses.dataclass(frozen=True)
class Hardware:
    chip_tflops: float = 20.0  # sustained on this model, which is far below a chip's peak
    link_gbytes: float = 25.0  # a second, that each chip can send
    hop_microseconds: float = 5.0

    def seconds(self, cost: Cost, examples: int, chips: int) -> tuple[float, float]:
        """To compute `examples` on each chip, and then to average the gradients around a ring."""
        hops = 2 * (chips - 1)
        hop = cost.gradient_bytes / chips / (self.link_gbytes * 1e9) + self.hop_microseconds * 1e-6
        return cost.flops * examples / (self.chip_tflops * 1e12), hops * hop


def measure(task: Task, schedule: Schedule, phase: Phase) -> Cost:
    """Lowers the real step without compiling it. A branch counts as its dearer side."""
    schedule = dataclasses.replace(schedule, steps_per_call=1, accumulate=1)
    examples = schedule.batch_size * phase.batch_scale
    task.prepare([phase])
    variables = task.init(jax.random.key(0))
    batch = next(task.batches(phase, variables, phase.start, examples, (0, 1)))
    stepper = Stepper(schedule, phase, task.objective(phase), seed=0)
    state = fresh_state(schedule, phase, variables, phase.start)
    # XLA counts the body of a loop once, however often it runs.
    with mock.patch.object(jax.lax, "scan", functools.partial(jax.lax.scan, unroll=True)):
        analysis: Any = stepper.mapped.lower(state, *stepper.arguments([batch])).cost_analysis()
    size = sum(array.nbytes for array in trainable_parameters(phase, variables).values())
    return Cost(analysis["flops"] * jax.device_count() / examples, size)


def as_table(cost: Cost, hardware: Hardware, examples: int) -> str:
    """With as many examples on each chip as one device has in the config."""
    lines = ["| Chips | Batch | Compute, ms | All-reduce, ms | Examples a second | Efficiency |"]
    lines.append("|---" * 6 + "|")
    for chips in CHIPS:
        compute, exchange = hardware.seconds(cost, examples, chips)
        batch, total = chips * examples, compute + exchange
        lines.append(
            f"| {chips} | {batch} | {compute * 1e3:.1f} | {exchange * 1e3:.1f} "
            f"| {batch / total:,.0f} | {compute / total:.0%} |"
        )
    return "\n".join(lines)


def main(arguments: list[str]) -> None:
    values = model_flags.require(arguments, "config")
    hardware = Hardware(values.chip_tflops, values.link_gbytes, values.hop_microseconds)
    if not min(dataclasses.astuple(hardware)) > 0:
        raise InputError("The rates and the latency must be positive.")
    config = configs.resolve(values.config)
    if "source" in config.data:
        config.data.source = "simulator"  # so that no dataset is built for one batch
    schedule = Schedule.from_dict(config.train.to_dict())
    schedule.require_even_shares(jax.device_count())
    phases = {phase.name: phase for phase in schedule.phases}
    phase = choose(phases, values.phase or schedule.phases[-1].name, "phase")
    cost = measure(config.task(config), schedule, phase)
    print(
        f"Phase {phase.name}: {cost.flops / 1e9:.4g} GFLOP an example, and "
        f"{cost.gradient_bytes / 1e6:.3g} MB of gradients.\nEstimated for {hardware}:"
    )
    print(as_table(cost, hardware, schedule.batch_size * phase.batch_scale))


if __name__ == "__main__":
    flags.DEFINE_string("config", None, "A config's name, or a Python file with get_config().")
    flags.DEFINE_string("phase", None, "Which of its phases; the last by default.")
    flags.DEFINE_float("chip_tflops", Hardware.chip_tflops, "What a chip sustains on this model.")
    flags.DEFINE_float("link_gbytes", Hardware.link_gbytes, "GB a second that a chip can send.")
    flags.DEFINE_float("hop_microseconds", Hardware.hop_microseconds, "Latency between two chips.")
    command.run(main)
