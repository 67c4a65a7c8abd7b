"""Finds a config by its name, or in a file."""

import copy
import functools
import inspect
import runpy
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from etils import epath
from ml_collections import ConfigDict, config_dict

from experiments.configs import (
    paper,
    quick_stills,
    small_stills,
    small_videos,
    small_worlds,
    smoke,
    stills,
    video,
)
from experiments.training import workdir
from gswm_jax import media
from gswm_jax.errors import InputError, choose

CONFIGS: dict[str, Callable[..., ConfigDict]] = {
    "quickstart": small_videos.balls_interaction,
    "smoke": smoke.get_config,
    "video": video.get_config,
    **{name: functools.partial(paper.get_config, name) for name in paper.EXPERIMENTS},
    "balls_interaction_small": small_videos.balls_interaction,
    "balls_occlusion_small": small_videos.balls_occlusion,
    "balls_two_layer_small": small_videos.balls_two_layer,
    "balls_two_layer_dense_small": small_videos.balls_two_layer_dense,
    "single_ball_small": small_worlds.single_ball,
    "maze_small": small_worlds.maze,
    "objects_3d_small": small_worlds.objects_3d,
    "gmioo": stills.gmioo,
    "air": stills.air,
    "nem": stills.nem,
    "gmioo_quick": quick_stills.gmioo,
    "air_quick": quick_stills.air,
    "nem_quick": quick_stills.nem,
    "gmioo_shapes_small": small_stills.gmioo_shapes,
    "gmioo_digits_small": small_stills.gmioo_digits,
    "air_shapes_small": small_stills.air_shapes,
    "nem_shapes_small": small_stills.nem_shapes,
    "smoke_stills": quick_stills.smoke,
}

_CODE_FIELDS = ("task", "section_types", "complete", "parts", "losses")


def get_config(specification: str) -> ConfigDict:
    """The config of NAME or FILE.py, with an optional :variant, or of a workdir's config.json."""
    if Path(specification).name == workdir.CONFIG:
        return _recorded(workdir.locate(specification))
    stem, suffix, rest = specification.rpartition(".py")
    if suffix and rest[:1] in ("", ":"):
        name, variant, build = Path(stem).name, rest[1:], _read(Path(stem + suffix))
    else:
        name, _, variant = specification.partition(":")
        build = choose(CONFIGS, name, "config")
    arguments = (variant,) if variant else ()
    try:
        inspect.signature(build).bind(*arguments)
    except TypeError:
        problem = "has no variants" if variant else f"needs a variant, as {name}:VARIANT"
        raise InputError(f"The config {name!r} {problem}.") from None
    config = build(*arguments)
    if not isinstance(config, ConfigDict) or "task" not in config:
        raise InputError(f"{specification}: get_config must return an experiments.get_config(...).")
    config.name = ":".join((name, *arguments))
    return config.lock()


def _recorded(path: epath.Path) -> ConfigDict:
    """The settings that a run began with. Its classes and functions are its named config's."""
    if not path.exists():
        raise InputError(f"The config file {path} does not exist.")
    stored = workdir.stored_config(path.parent) or {}
    name = str(stored.get("name"))
    if name.partition(":")[0] not in CONFIGS:
        raise InputError(f"{path} is of a config file of your own, {name!r}; give that file.")

    def with_tuples(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: with_tuples(part) for key, part in value.items()}
        return tuple(map(with_tuples, value)) if isinstance(value, list) else value

    named = get_config(name)
    code = {field: named[field] for field in _CODE_FIELDS if field in named}
    config = ConfigDict(with_tuples(workdir.with_later_fields(stored, named)) | code)
    if config.train.steps is None:
        config.train.steps = config_dict.placeholder(int)
    return config.lock()


def _read(path: Path) -> Callable[..., ConfigDict]:
    if not path.is_file():
        raise InputError(f"The config file {path} does not exist.")
    names = runpy.run_path(str(path), run_name=path.stem)
    if "get_config" not in names:
        raise InputError(f"{path} defines no get_config().")
    return names["get_config"]


def resolve(config: ConfigDict | str) -> ConfigDict:
    """A copy with everything filled in that follows from the user's settings."""
    resolved = get_config(config) if isinstance(config, str) else copy.deepcopy(config)
    if resolved.data.path and "://" not in resolved.data.path:
        resolved.data.path = str(Path(resolved.data.path).expanduser().resolve())
        resolved.data_files = _summary(media.find_files(resolved.data.path))
    if resolved.complete is not None:
        resolved.complete(resolved)
    return resolved


def _summary(files: Iterable[Path]) -> str:
    """Of names and sizes alone, so that a copy of the files has the same."""
    facts = [(file.name, file.stat().st_size) for file in files]
    return f"{len(facts)} file(s), digest {zlib.crc32(ascii(facts).encode()):08x}"
