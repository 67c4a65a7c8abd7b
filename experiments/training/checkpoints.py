"""Orbax checkpoints: the two latest, and the best."""

import dataclasses
import operator
from typing import Any

import jax
import orbax.checkpoint as ocp
from etils import epath

from experiments.training.step import TrainState


@dataclasses.dataclass(frozen=True)
class Best:
    """The best validated model so far. A later phase's models replace an earlier one's."""

    phase_start: int = -1
    merit: float = 0.0
    step: int = -1

    def beats(self, other: "Best") -> bool:
        return (self.phase_start, self.merit) > (other.phase_start, other.merit)


class Checkpoints:
    def __init__(self, folder: epath.Path) -> None:
        # Only a checkpoint that was the best in its time has metrics, so the newest such one is
        # the best. No score is ever compared here, where a NaN could evict it.
        newest = operator.itemgetter("step")
        policies = ocp.checkpoint_managers
        keep_best = policies.BestN(
            get_metric_fn=newest, n=1, keep_checkpoints_without_metrics=False
        )
        options = ocp.CheckpointManagerOptions(
            best_fn=newest,
            preservation_policy=policies.AnyPreservationPolicy([policies.LatestN(2), keep_best]),
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
        )
        self._manager = ocp.CheckpointManager(folder, options=options)

    def latest_step(self) -> int | None:
        return self._manager.latest_step()

    def save(self, state: TrainState, best: Best) -> None:
        step = int(state.step)
        if step == self.latest_step():
            return
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(_named_leaves(jax.device_get(state))),
            best=ocp.args.JsonSave(dataclasses.asdict(best)),
        )
        metrics = {"step": step} if best.step == step else None
        self._manager.save(step, args=items, metrics=metrics, force=True)

    def restore(self, step: int, like: TrainState) -> tuple[TrainState, Best]:
        wanted = _named_leaves(like)
        items = ocp.args.Composite(
            state=ocp.args.StandardRestore(wanted), best=ocp.args.JsonRestore()
        )
        restored = self._manager.restore(step, args=items)
        leaves = [restored["state"][name] for name in wanted]
        return jax.tree.unflatten(jax.tree.structure(like), leaves), Best(**restored["best"])


def _named_leaves(state: TrainState) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(state)
    names = (jax.tree_util.keystr(path, simple=True, separator=".") for path, _ in leaves)
    return {name.replace("/", "."): leaf for name, (_, leaf) in zip(names, leaves, strict=True)}
