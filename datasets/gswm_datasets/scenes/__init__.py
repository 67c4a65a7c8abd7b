"""Still images: GMIOO's twenty generated variants, and users' own files."""

from gswm_datasets.scenes.config import FILES, VARIANTS, SceneDataConfig
from gswm_datasets.scenes.opening import Scenes, open_scenes

__all__ = ["FILES", "VARIANTS", "SceneDataConfig", "Scenes", "open_scenes"]
