"""Training, evaluation and the commands."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from experiments.configs import get_config
    from experiments.run import evaluate, train

__all__ = ["evaluate", "get_config", "train"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that predicting and exporting do not wait for Orbax.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "configs" if name == "get_config" else "run"
    return getattr(importlib.import_module(f"experiments.{module}"), name)
