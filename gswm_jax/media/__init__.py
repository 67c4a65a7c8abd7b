"""The only decoder and resizer of users' videos and images, and the writer of GIF and mp4."""

from gswm_jax.media.arrays import as_video, clips_of_array
from gswm_jax.media.clip import Clip
from gswm_jax.media.images import image_sequence
from gswm_jax.media.pixels import LARGEST_SIDE, as_frame
from gswm_jax.media.problems import reading
from gswm_jax.media.search import (
    find_clips,
    find_files,
    find_images,
    natural_order,
    visible_entries,
)
from gswm_jax.media.stored_arrays import local_arrays
from gswm_jax.media.writing import write_video

__all__ = [
    "LARGEST_SIDE",
    "Clip",
    "as_frame",
    "as_video",
    "clips_of_array",
    "find_clips",
    "find_files",
    "find_images",
    "image_sequence",
    "local_arrays",
    "natural_order",
    "reading",
    "visible_entries",
    "write_video",
]
