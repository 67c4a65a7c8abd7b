"""A trained model of still images, with the methods that a notebook calls."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from gswm_jax.errors import InputError
from gswm_jax.geometry import from_planar, to_planar
from gswm_jax.models.air import AIR, AIRConfig
from gswm_jax.models.gmioo import GMIOO, GMIOOConfig
from gswm_jax.models.nem import NEM, NEMConfig
from gswm_jax.stills.config import MAX_ITERATIONS, MAX_SLOTS, StillConfig
from gswm_jax.stills.decomposition import Decomposition, StillNetwork, front_to_back
from gswm_jax.trained import model_files
from gswm_jax.trained.chunks import in_chunks
from gswm_jax.trained.inputs import example_keys, whole_number
from gswm_jax.trained.model_files import ModelFile
from gswm_jax.trained.still_inputs import open_stills
from gswm_jax.trained.still_scenes import StillScene, boxes_around
from gswm_jax.trained.writing import PathLike

KINDS: dict[str, tuple[type[StillNetwork], type[StillConfig]]] = {
    "gmioo": (GMIOO, GMIOOConfig),
    "air": (AIR, AIRConfig),
    "nem": (NEM, NEMConfig),
}
MAX_SAMPLES = 65_536

_MOST_LAYER_PIXELS = 2**26  # of one image, over all passes

Arrays = dict[str, Any]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class StillModel:
    """GMIOO, AIR or N-EM with its weights. It never changes."""

    network: StillNetwork
    variables: Mapping[str, Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "variables", jax.device_put({"params": self.variables["params"]}))

    @classmethod
    def from_file(cls, file: ModelFile) -> "StillModel":
        kind, settings = KINDS[file.kind]
        network = kind(model_files.parse_config(settings, file.config))
        _layer_pixels(network.config)
        model_files.require_fit(file.variables, jax.eval_shape(network.fresh, jax.random.key(0)))
        return cls(network, file.variables)

    @property
    def config(self) -> StillConfig:
        return self.network.config

    @property
    def kind(self) -> str:
        return next(name for name, (kind, _) in KINDS.items() if isinstance(self.network, kind))

    def __repr__(self) -> str:
        config, weights = self.config, sum(x.size for x in jax.tree.leaves(self.variables))
        return (
            f"StillModel({self.kind}, frame_size={config.frame_size}, slots={config.slots},"
            f" {weights:,} weights)"
        )

    def save(self, path: PathLike, overwrite: bool = False, compact: bool = False) -> None:
        """Writes one .safetensors file, which `load` opens. `compact` rounds weights to 8 bits."""
        file = ModelFile(self.kind, dataclasses.asdict(self.config), self.variables)
        model_files.write_model_file(path, file, overwrite, compact)

    def decompose(
        self,
        images: Any,
        slots: int | None = None,
        iterations: int | None = None,
        seed: Any = None,
    ) -> StillScene:
        """Takes images apart into whole objects.

        Args:
            images: [H, W, C] or [N, H, W, C] of any size, a list of images, or a path.
            slots: The most objects in an image, in place of training's number.
            iterations: Of GMIOO's refinement or of N-EM, in place of training's number.
            seed: A number or a JAX key. Without one, every latent takes its mean.
        """
        network = self.network_with(slots, iterations)
        pixels, sizes = open_stills(images, network.config.frame_size)
        inputs = pixels, example_keys(seed, sizes.shape[:-1])
        return self._scene(_decompose, network, inputs, sizes)

    def sample(self, count: int, seed: Any, objects: int | None = 3) -> StillScene:
        """New scenes from GMIOO's prior, given the number of objects.

        With `objects=None` that number is drawn too, and the paper's alpha makes it nearly
        always 0.
        """
        if not isinstance(self.network, GMIOO):
            raise InputError(f"Only GMIOO samples scenes, and this model is {self.kind}.")
        if seed is None:
            raise InputError("sample needs a seed.")
        count = whole_number(count, "count", 1, MAX_SAMPLES)
        if objects is not None:
            objects = whole_number(objects, "objects", 0, MAX_SLOTS)
        network = self.network_with(max(self.config.slots, objects or 0))
        sizes = np.full((count, 2), self.config.frame_size)
        draw = functools.partial(_sample, objects=objects)
        return self._scene(draw, network, example_keys(seed, (count,)), sizes)

    def network_with(self, slots: int | None = None, iterations: int | None = None) -> StillNetwork:
        """The network at another number of slots or iterations, for the same weights."""
        changes: dict[str, Any] = {}
        if slots is not None:
            changes["slots"] = whole_number(slots, "slots", 1, MAX_SLOTS)
        if iterations is not None:
            changes["iterations"] = whole_number(iterations, "iterations", 0, MAX_ITERATIONS)
            if iterations and not getattr(self.config, "iterations", 0):
                raise InputError(f"This {self.kind} model was trained without iterations.")
        if not hasattr(self.config, "iterations"):
            changes.pop("iterations", None)
        return type(self.network)(dataclasses.replace(self.config, **changes))

    def _scene(
        self, run: Callable[..., Arrays], network: StillNetwork, inputs: Any, sizes: np.ndarray
    ) -> StillScene:
        config = network.config
        arrays = in_chunks(
            functools.partial(run, network, self.variables),
            inputs,
            sizes.shape[:-1],
            _layer_pixels(config),
            "The layers",
            "pass fewer images at once",
        )
        zoom = np.tile((sizes / config.frame_size)[..., None, ::-1], 2).astype(np.float32)
        return StillScene(boxes=boxes_around(arrays["shapes"]) * zoom, **arrays)


def as_picture(
    config: StillConfig, pixels: UInt8[Array, "*batch height width _channel"]
) -> Float[Array, "*batch height channel width"]:
    """What a network takes. A gray model sees the mean of the colours."""
    image = to_planar(pixels) / np.float32(255)
    if image.shape[-2] > config.channels:
        return image.mean(axis=-2, keepdims=True)
    return jnp.broadcast_to(image, (*image.shape[:-3], *config.planar_shape))


def _layer_pixels(config: StillConfig) -> int:
    """Refuses what would not fit. A file's size bounds its weights, but these grow without them."""
    pixels = config.slots * max(math.prod(config.frame_size), config.patch_size**2)
    if pixels * (getattr(config, "iterations", 0) + 1) > _MOST_LAYER_PIXELS:
        raise InputError(
            f"So many slots and iterations draw over {_MOST_LAYER_PIXELS:,} pixels for each image."
        )
    return pixels


@functools.partial(jax.jit, static_argnums=0)
def _decompose(network: StillNetwork, variables: Any, inputs: tuple[Array, Array | None]) -> Arrays:
    def one(pixels: Array, key_data: Array | None) -> Arrays:
        image = as_picture(network.config, pixels)
        key = None if key_data is None else jax.random.wrap_key_data(key_data)
        found: Any = network.apply(variables, image, key, method="decompose")
        return _fields(
            image, found, front_to_back(image, found.shapes, found.colours, found.present)
        )

    return jax.vmap(one)(*inputs)


@functools.partial(jax.jit, static_argnames=("network", "objects"))
def _sample(network: GMIOO, variables: Any, keys: Array, objects: int | None) -> Arrays:
    def one(key_data: Array) -> Arrays:
        key = jax.random.wrap_key_data(key_data)
        drawn: Any = network.apply(variables, key, objects, method="sample")
        return _fields(drawn.picture.clip(0, 1), drawn, jnp.argsort(~drawn.present))

    return jax.vmap(one)(keys)


def _fields(image: Array, found: Decomposition, order: Array) -> Arrays:
    return {
        "images": from_planar(image),
        "presence": found.presence,
        "present": found.present,
        "shapes": found.shapes,
        "colours": found.colours.clip(0, 1),
        "depth": jnp.argsort(order),
        "background": found.background.clip(0, 1),
        "layers": from_planar(found.layers).clip(0, 1),
        "picture": from_planar(found.picture).clip(0, 1),
        "segmentation": jnp.where(found.foreground, found.owners + 1, 0),
        "owners": found.owners,
        "loss": found.loss,
    }
