"""The authors' OBJ3D folder: `train|val|test/<episode number>/test_<frame number>.png`."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from gswm_datasets.readers.published import PublishedFolder
from gswm_jax import media
from gswm_jax.errors import InputError

TRAINING_FRAMES = 30  # as in the paper, training clips come from the start of an episode


class Obj3dFolder(PublishedFolder):
    def find(self, location: Path, *, for_training: bool) -> Sequence[media.Clip]:
        clips = []
        for episode in filter(Path.is_dir, media.visible_entries(location)):
            frames = [file for file in media.visible_entries(episode) if file.match("test_*.png")]
            if not frames:
                raise InputError(f"{episode}: the folder has no frames named test_<number>.png")
            used = frames[:TRAINING_FRAMES] if for_training else frames
            clips.append(self._as_published(media.image_sequence(used, episode.name)))
        if not clips:
            raise InputError(f"{location}: the folder has no episode folders")
        return clips

    def _as_published(self, clip: media.Clip) -> media.Clip:
        """Drops alpha and takes the nearest pixels, which published scores on OBJ3D rest on."""
        rows, columns = (
            (2 * np.arange(wanted) + 1) * stored // (2 * wanted)
            for stored, wanted in zip(clip.size, self.config.frame_size, strict=True)
        )

        def decode(stride: int) -> Iterator[np.ndarray]:
            return (frame[rows[:, None], columns, :3] for frame in clip.decode(stride))

        return dataclasses.replace(clip, size=(len(rows), len(columns)), decode=decode)
