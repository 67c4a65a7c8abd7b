"""Large matrices at a byte a weight, which quarters the file of a model of dense layers."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

_FEWEST_WEIGHTS = 4096  # smaller matrices, such as the one that places a box, stay exact
_TOP_LEVEL = 127


def compacted(variables: Mapping[str, Any]) -> Mapping[str, Any]:
    """Each large matrix becomes int8 `levels`, and a float32 `step` for each column."""

    def compact(weights: np.ndarray) -> Any:
        if weights.ndim != 2 or weights.size < _FEWEST_WEIGHTS:
            return weights
        step = np.abs(weights).max(axis=0) / np.float32(_TOP_LEVEL)
        levels = np.rint(weights / np.where(step > 0, step, 1)).astype(np.int8)
        return {"levels": levels, "step": step}

    return jax.tree.map(compact, variables)


def expanded(variables: Mapping[str, Any]) -> Mapping[str, Any]:
    """Undoes `compacted`. A damaged pair is left as it is, for the check of shapes to name."""

    def expand(node: Any) -> Any:
        return node["levels"] * node["step"] if _is_compact(node) else node

    return jax.tree.map(expand, variables, is_leaf=_is_compact)


def _is_compact(node: Any) -> bool:
    if not isinstance(node, Mapping) or node.keys() != {"levels", "step"}:
        return False
    levels, step = np.asarray(node["levels"]), np.asarray(node["step"])
    return (levels.dtype, step.dtype, levels.shape[1:]) == (np.int8, np.float32, step.shape)
