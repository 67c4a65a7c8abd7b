"""Reads the .pth checkpoints of the authors' PyTorch release."""

import io
import pickle
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from gswm_jax.errors import InputError
from gswm_jax.models.gswm import GSWMConfig
from gswm_jax.models.gswm.importer import import_state_dict
from gswm_jax.trained.model_files import MAX_FILE_BYTES

SUFFIXES = (".pth", ".pt")


def import_checkpoint(data: bytes, config: GSWMConfig) -> dict[str, Any]:
    """The variables of `GSWM(config)`."""
    return import_state_dict(config, _state_dict(data))


def _state_dict(data: bytes) -> dict[str, np.ndarray]:
    try:
        import torch
    except ImportError as error:
        raise InputError(
            "reading a .pth file needs PyTorch, the extra gswm-jax[torch]: pip install torch"
        ) from error
    try:
        with warnings.catch_warnings(action="ignore"):
            checkpoint = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        # PyTorch's own message runs to many lines, and advises turning the protection off.
        raise InputError("damaged, or it holds more than tensors and would run code.") from error
    except Exception as error:  # On damaged bytes, it raises nearly every built-in type.
        raise InputError("truncated, damaged or not a PyTorch checkpoint.") from error
    weights = checkpoint.get("model", checkpoint) if isinstance(checkpoint, Mapping) else None
    tensors = {
        name.removeprefix("module."): tensor  # The prefix comes from training on several GPUs.
        for name, tensor in (weights.items() if isinstance(weights, Mapping) else ())
        if isinstance(name, str) and isinstance(tensor, torch.Tensor)
    }
    if not any(name.startswith("fg_module.") for name in tensors):
        raise InputError("it is a PyTorch file, but not a checkpoint of G-SWM.")
    # A view can claim far more elements than its file stores.
    if 4 * sum(tensor.numel() for tensor in tensors.values()) > MAX_FILE_BYTES:
        raise InputError(f"its tensors take over {MAX_FILE_BYTES // 2**30} GiB.")
    return {name: tensor.detach().float().numpy() for name, tensor in tensors.items()}
