"""Object-centric generative models in JAX and Flax."""

from typing import TYPE_CHECKING, Any

from gswm_jax.errors import InputError

if TYPE_CHECKING:
    from gswm_jax.trained import StillModel, StillScene, Tracks, VideoModel, load

__all__ = ["InputError", "StillModel", "StillScene", "Tracks", "VideoModel", "load"]


def __getattr__(name: str) -> Any:
    # On first use, so that a process that only decodes videos does not pay for Flax.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gswm_jax import trained

    return getattr(trained, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
