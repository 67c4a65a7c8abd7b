"""Tracks the objects in a video, or in each under a folder, and imagines what follows.

python -m experiments.predict --model=balls_interaction_small --input=clips --output=results

Each clip gets a folder of its own, holding tracks.* and future.* in each format.
With a model of still images, each image's folder holds scene.*: its objects as layers.
"""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from tqdm import tqdm

from experiments import command, model_flags
from experiments.predictions import PREDICTIONS, Options
from gswm_jax import media
from gswm_jax.errors import InputError
from gswm_jax.trained.writing import require_free


def predict(model: Any, source: str, output: str, options: Options) -> list[Path]:
    """Returns each clip's folder. A clip that fails does not stop the others."""
    prediction, root = PREDICTIONS[type(model)](model, options), Path(output).expanduser()
    clips = _outside_output(prediction.find_clips(source), source, root)
    folders = [root / name for name in folder_names([clip.name for clip in clips])]
    for folder, stem, kind in itertools.product(folders, prediction.stems, prediction.formats):
        require_free(folder / f"{stem}.{kind}", options.overwrite, "--overwrite")

    lengths = [min(clip.frame_count or math.inf, options.observe or math.inf) for clip in clips]
    total = np.ceil(np.divide(lengths, prediction.stride)).sum()
    failures = []
    with tqdm(total=int(total) if np.isfinite(total) else None, unit=" frames") as bar:
        for clip, folder in zip(clips, folders, strict=True):
            bar.set_description(folder.name)
            try:
                results = prediction.results(_watched(clip, options.observe, bar))
                for stem, result in zip(prediction.stems, results, strict=True):
                    for kind in prediction.formats:
                        result.save(folder / f"{stem}.{kind}", options.overwrite)
            except InputError as error:
                failures.append(error)
    if len(clips) > 1 and failures:
        reasons = "".join(f"\n  {failure}" for failure in failures)
        raise InputError(f"{len(failures)} of {len(clips)} clips failed:{reasons}")
    if failures:
        raise failures[0]
    return folders


def folder_names(clip_names: Sequence[str]) -> list[str]:
    """Names that stay under the output, and differ even where case does not count."""
    names: dict[str, str] = {}
    for clip_name in clip_names:
        parts = [re.sub(r"[^\w-]+", "_", part).strip("_") or "_" for part in clip_name.split("/")]
        plain = "/".join(parts)
        numbered = (f"{plain}_{number}" for number in itertools.count(2))
        name = next(n for n in itertools.chain([plain], numbered) if n.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def _outside_output(clips: list[media.Clip], source: str, output: Path) -> list[media.Clip]:
    """Leaves out earlier results, where they lie under the input folder."""
    folder, output = Path(source).expanduser(), output.resolve()
    if output == folder.resolve():
        raise InputError("--output is the input folder; give the results a folder of their own.")
    if output.is_relative_to(folder.resolve()):
        clips = [clip for clip in clips if not clip.files[0].resolve().is_relative_to(output)]
    if not clips:
        raise InputError(f"{source}: the folder holds no clips outside --output.")
    return clips


def _watched(clip: media.Clip, limit: int | None, bar: tqdm) -> media.Clip:
    """The clip up to `limit` frames, moving the bar on when it is first read."""
    readings = itertools.count()

    def decode(stride: int) -> Iterator[np.ndarray]:
        is_first = next(readings) == 0
        for frame in itertools.islice(clip.decode(stride), limit and math.ceil(limit / stride)):
            yield frame
            bar.update(int(is_first))

    return dataclasses.replace(clip, decode=decode)


def main(arguments: list[str]) -> None:
    given = model_flags.require(arguments, "model", "input", "output")
    options = Options(**{f.name: getattr(given, f.name) for f in dataclasses.fields(Options)})
    folders = predict(model_flags.load(given), given.input, given.output, options)
    print(
        f"Wrote {folders[0] if len(folders) == 1 else f'{len(folders)} folders in {given.output}'}"
    )


if __name__ == "__main__":
    model_flags.define()
    flags.DEFINE_string("input", None, "A video, an image, an array file, or a folder of them.")
    flags.DEFINE_string("output", None, "The folder for the results.")
    flags.DEFINE_integer("steps", Options.steps, "How many steps to imagine; 0 only tracks.")
    flags.DEFINE_integer("observe", None, "Read only this many frames of each clip.")
    flags.DEFINE_integer("samples", None, "Imagine this many futures; needs --seed.")
    flags.DEFINE_integer("seed", None, "Samples the future. Without it, the mean is taken.")
    flags.DEFINE_string("discover", Options.discover, "Find objects in every frame, or the first.")
    flags.DEFINE_integer("stride", None, "Take every this many frames, not the model's own stride.")
    flags.DEFINE_integer("slots", None, "For still images: the most objects in one.")
    flags.DEFINE_integer("iterations", None, "For still images: how often to refine the layers.")
    flags.DEFINE_list("formats", None, "Videos: csv, npz, mp4, also gif. Images: csv, npz, png.")
    flags.adopt_module_key_flags(model_flags)
    command.run(main)
