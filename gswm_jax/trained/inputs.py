"""Checks what users pass to a model, and brings their frames to its size."""

import dataclasses
import itertools
import numbers
import os
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Shaped, UInt8, UInt32

from gswm_jax import media
from gswm_jax.errors import InputError
from gswm_jax.media.pixels import Size


@dataclasses.dataclass(frozen=True)
class Footage:
    """One clip, or a batch of clips of one size and length."""

    clips: list[media.Clip]
    batch_shape: tuple[int, ...]

    def frames(self, size: Size, stride: int) -> Iterator[UInt8[np.ndarray, "*batch h w 3"]]:
        for frames in itertools.zip_longest(*(clip.frames(size, stride) for clip in self.clips)):
            yield np.stack(frames).reshape(*self.batch_shape, *size, 3)


def open_footage(video: Any) -> Footage:
    """From an array [T, H, W, C] or [B, T, H, W, C], a path, or a clip."""
    if isinstance(video, media.Clip):
        return Footage([video], ())
    if isinstance(video, str | os.PathLike):
        clips = media.find_clips(video)
        if len(clips) == 1:
            return Footage(clips, ())
        if len({(clip.name.rpartition("[")[0] or clip.name, clip.files) for clip in clips}) > 1:
            raise InputError(
                f"{video} holds {len(clips)} separate clips; pass one at a time, as in"
                " `for clip in gswm_jax.media.find_clips(path): model.track(clip)`."
            )
        return Footage(clips, (len(clips),))
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(video)):
        raise InputError("Inside jit, vmap or grad, use `step` and `rollout` on a state.")
    clips = media.clips_of_array(video)
    return Footage(clips, (len(clips),) if np.ndim(video) == 5 else ())


def fit_frames(frames: Any, batch_shape: tuple[int, ...], size: Size) -> tuple[Any, Size]:
    """One frame for each stream at the model's size, and the size that they came in."""
    wanted = (*batch_shape, *size, 3)
    if isinstance(frames, jax.core.Tracer):
        is_pixels = frames.dtype == jnp.uint8 or jnp.issubdtype(frames.dtype, jnp.floating)
        if frames.shape != wanted or not is_pixels:
            raise InputError(
                f"Inside jit, vmap or grad, frames must be uint8 or floats of shape {wanted},"
                f" not {frames.dtype} of shape {frames.shape}."
            )
        return frames, size
    if isinstance(frames, Array) and frames.shape == wanted and frames.dtype == jnp.uint8:
        return frames, size  # They need nothing, so they stay on their device.
    array, axes = np.asarray(frames), len(batch_shape)
    if array.shape[:axes] != batch_shape or array.ndim - axes not in (2, 3):
        shape = ", ".join([*map(str, batch_shape), "height", "width", "channels"])
        raise InputError(f"This state takes frames of shape [{shape}], not {array.shape}.")
    fitted = [media.as_frame(array[at], size, name="the frame") for at in np.ndindex(batch_shape)]
    return np.reshape(fitted, wanted), (array.shape[axes], array.shape[axes + 1])


def whole_number(value: Any, name: str, least: int, most: int) -> int:
    if isinstance(value, np.ndarray | Array) and value.ndim == 0:
        value = value.item()
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_whole and least <= value <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def example_keys(
    seed: Any, batch_shape: tuple[int, ...], samples: int | None = None
) -> UInt32[Array, "*batch key"] | None:
    """A key for each example, or for each sample of each, whatever the number of the others.

    The seed is a number or a JAX key.
    """
    if seed is None:
        return None
    if isinstance(seed, Array) and jnp.issubdtype(seed.dtype, jax.dtypes.prng_key):
        root = seed
    elif isinstance(seed, jax.core.Tracer):
        root = jax.random.key(seed)
    else:
        root = jax.random.key(np.uint32(whole_number(seed, "seed", 0, 2**32 - 1)))
    fold = jax.random.fold_in
    keys = jax.vmap(fold, (None, 0))(root, np.arange(np.prod(batch_shape, dtype=int)))
    if samples is not None:
        keys = jax.vmap(jax.vmap(fold, (0, None)), (None, 0))(keys, np.arange(samples))
    data = jax.random.key_data(keys)
    return data.reshape(*data.shape[:-2], *batch_shape, -1)


def for_each_stream(
    value: Any, name: str, batch_shape: tuple[int, ...], kind: type, shape: tuple[int, ...] = ()
) -> Shaped[Array, "..."]:
    """One value of `shape` for every stream, or one for each, as an array of bool, int or float."""
    try:
        array = jnp.asarray(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be of type {kind.__name__}, not {value!r:.40}.") from error
    if array.dtype.kind not in {bool: "b", int: "iu", float: "iuf"}[kind]:
        raise InputError(f"{name} must be of type {kind.__name__}, not {array.dtype}.")
    if array.shape not in (shape, batch_shape + shape):
        shapes = " or ".join(map(str, sorted({shape, batch_shape + shape}, key=len)))
        raise InputError(f"{name} must have shape {shapes}, not {array.shape}.")
    if not isinstance(array, jax.core.Tracer) and not np.isfinite(array).all():
        raise InputError(f"{name} must be finite.")
    return jnp.broadcast_to(array.astype(kind), batch_shape + shape)
