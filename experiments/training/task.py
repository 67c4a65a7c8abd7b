"""What the loop asks of a model and its data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from jaxtyping import Array, Float, Int, Key

from experiments.training.schedule import Phase
from gswm_datasets import Split

Variables = Mapping[str, Any]
Scores = dict[str, Any]

DEVICES = "devices"
"""The name of the mapped axis in a training step."""


class Randomness(NamedTuple):
    """A step's keys, which do not depend on how the batch is spread over devices."""

    examples: Key[Array, " batch"]
    shared: Key[Array, ""]


class Losses(NamedTuple):
    terms: dict[str, Float[Array, " batch"]]  # their sum is minimised
    readings: dict[str, Float[Array, " batch"]]  # only logged
    batch_stats: Variables


Objective = Callable[[Variables, Any, Randomness, Int[Array, ""]], Losses]
"""Takes the variables, one device's batch, the keys and the step."""


class Task(Protocol):
    """Built from the whole config, which names the class in its `task` field."""

    def init(self, key: Key[Array, ""]) -> Variables: ...

    def prepare(self, phases: Sequence[Phase]) -> None:
        """Opens the training data, and refuses phases that cannot run."""
        ...

    def objective(self, phase: Phase) -> Objective: ...

    def batches(
        self, phase: Phase, variables: Variables, first_step: int, size: int, shard: tuple[int, int]
    ) -> Iterator[Any]:
        """This host's share of each step's batch, as host arrays that depend on the step alone."""
        ...

    def model(self, variables: Variables) -> Any:
        """What `gswm_jax.load` returns for these variables; it has `save` and `variables`."""
        ...

    def load(self, source: str, preset: str | None = None) -> Any: ...

    def evaluate(self, model: Any, split: Split) -> Scores:
        """Called on every host, and gives each the same; see `evaluators.sharding`."""
        ...

    def merit(self, scores: Scores) -> float | None:
        """What picks the best model; higher is better."""
        ...

    def warnings(self, scores: Scores, phase: Phase | None) -> list[str]:
        """Signs of a failed run, each with the setting to change."""
        ...

    def figures(self, model: Any) -> Any:
        """The report's pictures."""
        ...
