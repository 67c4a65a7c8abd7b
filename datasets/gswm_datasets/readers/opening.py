"""Checks a config that names files, and picks their reader."""

from gswm_datasets.dataset import DataConfig, Dataset, require_frame_size
from gswm_datasets.readers.obj3d import Obj3dFolder
from gswm_datasets.readers.published import Hdf5Folder
from gswm_datasets.readers.truth import TRUTH_READERS
from gswm_datasets.readers.user_videos import UserVideos
from gswm_jax.errors import InputError


def open_files(config: DataConfig) -> Dataset:
    """Opens the files at `config.path` as the dataset called `config.name`."""
    if config.name not in ("video", "obj3d", *TRUTH_READERS):
        raise InputError(
            f"{config.name} has no published files; unset data.path, or use the dataset 'video'"
        )
    if not config.path:
        what = "your videos or frames" if config.name == "video" else "the authors' folder"
        raise InputError(f"the dataset {config.name!r} is read from files: set data.path to {what}")
    _check_settings(config)
    if config.name == "video":
        return UserVideos(config)
    return Obj3dFolder(config) if config.name == "obj3d" else Hdf5Folder(config)


def _check_settings(config: DataConfig) -> None:
    require_frame_size(config.frame_size)
    for field, least in [("frame_stride", 1), ("train_episodes", 0), ("evaluation_episodes", 0)]:
        if getattr(config, field) < least:
            raise InputError(f"{field} must be at least {least}, not {getattr(config, field)}")
    if config.late_arrivals:
        raise InputError("late_arrivals is for simulated balls, not for files at data.path")
