"""What an evaluator is given, and what it gives back."""

import abc
import dataclasses
from collections.abc import Callable, Mapping
from typing import ClassVar, Literal

import numpy as np

from gswm_datasets.dataset import Episode

Run = Literal["tracked", "imagined", "sampled"]
Scores = Mapping[str, float | np.ndarray]


@dataclasses.dataclass(frozen=True)
class Trial:
    """One episode beside what the model made of it, without padding."""

    predicted: Callable[[str], np.ndarray]  # an attribute of the result: [(samples,) time, ...]
    truth: Episode  # the same steps
    observed: Episode  # the steps before them; none when tracking

    @property
    def frame_size(self) -> tuple[int, int]:
        height, width = self.truth["video"].shape[1:3]
        return height, width


class Evaluator(abc.ABC):
    """Keeps running sums over trials."""

    run: ClassVar[Run]
    needs: ClassVar[tuple[str, ...]] = ()  # keys of an episode's truth

    def applies_to(self, episode: Episode) -> bool:
        return all(key in episode for key in self.needs)

    @abc.abstractmethod
    def add(self, trial: Trial) -> None: ...

    def absorb(self, other: "Evaluator") -> None:
        """Adds the sums of another of its kind. Every attribute is a sum, or a dict of them."""
        for name, theirs in vars(other).items():
            mine = getattr(self, name)
            if isinstance(mine, dict):
                setattr(self, name, {key: mine[key] + theirs[key] for key in mine})
            else:
                setattr(self, name, mine + theirs)

    @abc.abstractmethod
    def scores(self) -> Scores:
        """Always the same names, with NaN for what is undefined so far.

        A baseline of NAME is called NAME_BASELINE, and a curve NAME_by_step.
        """
