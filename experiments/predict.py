"""Tracks the objects in a video, or in each under a folder, and imagines what follows.

python -m experiments.predict --model=balls_interaction_small --input=clips --output=results

Each clip gets a folder of its own, holding tracks.* and future.* in each format.
"""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from absl import flags
from tqdm import tqdm

import gswm_jax
from experiments import command, model_flags
from gswm_jax import media
from gswm_jax.errors import InputError, unknown
from gswm_jax.trained import VideoModel
from gswm_jax.trained.inputs import whole_number
from gswm_jax.trained.tracks import FORMATS
from gswm_jax.trained.video_model import MAX_STEPS
from gswm_jax.trained.writing import require_free

MAX_SAMPLES = 1_000


@dataclasses.dataclass(frozen=True)
class Options:
    steps: int = 20
    observe: int | None = None
    samples: int | None = None
    seed: int | None = None
    discover: str = "every"
    formats: Sequence[str] = ("csv", "npz", "mp4")
    overwrite: bool = False

    def __post_init__(self) -> None:
        whole_number(self.steps, "--steps", 0, MAX_STEPS)
        if self.observe is not None:
            whole_number(self.observe, "--observe", 1, 2**31 - 1)
        if self.samples is not None:
            whole_number(self.samples, "--samples", 1, MAX_SAMPLES)
            if self.seed is None:
                raise InputError("--samples needs --seed: without one, every future is the same.")
        for name in self.formats or [""]:
            if name not in FORMATS:
                raise unknown("format", name, FORMATS)

    def files(self) -> list[list[str]]:
        """The names to write for the tracks, then for each future."""
        futures = [f"future_{n}" for n in range(self.samples)] if self.samples else ["future"]
        stems = ["tracks", *(futures if self.steps else [])]
        return [[f"{stem}.{kind}" for kind in dict.fromkeys(self.formats)] for stem in stems]


def predict(model: VideoModel, source: str, output: str, options: Options) -> list[Path]:
    """Returns each clip's folder. A clip that fails does not stop the others."""
    model.start(discover=options.discover, seed=options.seed)  # Refuses bad ones before any work.
    root = Path(output).expanduser()
    clips = _input_clips(source, root)
    folders = [root / name for name in folder_names([clip.name for clip in clips])]
    for folder, name in itertools.product(folders, itertools.chain(*options.files())):
        require_free(folder / name, options.overwrite, "--overwrite")

    lengths = [min(clip.frame_count or math.inf, options.observe or math.inf) for clip in clips]
    total = np.ceil(np.divide(lengths, model.frame_stride)).sum()
    failures = []
    with tqdm(total=int(total) if np.isfinite(total) else None, unit=" frames") as bar:
        for clip, folder in zip(clips, folders, strict=True):
            bar.set_description(folder.name)
            try:
                _predict_clip(model, _watched(clip, options.observe, bar), folder, options)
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


def _input_clips(source: str, output: Path) -> list[media.Clip]:
    """Leaves out earlier results, where they lie under the input folder."""
    clips, folder, output = media.find_clips(source), Path(source).expanduser(), output.resolve()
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


def _predict_clip(model: VideoModel, clip: media.Clip, folder: Path, options: Options) -> None:
    tracks = model.track(clip, options.discover)
    results = [tracks]
    if options.steps:
        future = model.imagine(tracks.state, options.steps, options.samples or 1, options.seed)
        future = dataclasses.replace(future, frame_rate=tracks.frame_rate)
        results += [future[sample] for sample in range(options.samples or 1)]
    for result, names in zip(results, options.files(), strict=True):
        for name in names:
            result.save(folder / name, options.overwrite)


def main(arguments: list[str]) -> None:
    given = model_flags.require(arguments, "model", "input", "output")
    options = Options(**{f.name: given[f.name].value for f in dataclasses.fields(Options)})
    model = gswm_jax.load(given.model, given.preset)
    if given.stride is not None:
        model = model.with_stride(given.stride)
    folders = predict(model, given.input, given.output, options)
    print(
        f"Wrote {folders[0] if len(folders) == 1 else f'{len(folders)} folders in {given.output}'}"
    )


if __name__ == "__main__":
    model_flags.define()
    flags.DEFINE_string("input", None, "A video, an array file, or a folder of them or of frames.")
    flags.DEFINE_string("output", None, "The folder for the results.")
    flags.DEFINE_integer("steps", Options.steps, "How many steps to imagine; 0 only tracks.")
    flags.DEFINE_integer("observe", None, "Read only this many frames of each clip.")
    flags.DEFINE_integer("samples", None, "Imagine this many futures; needs --seed.")
    flags.DEFINE_integer("seed", None, "Samples the future. Without it, the mean is taken.")
    flags.DEFINE_string("discover", Options.discover, "Find objects in every frame, or the first.")
    flags.DEFINE_integer("stride", None, "Take every this many frames, not the model's own stride.")
    flags.DEFINE_list("formats", list(Options.formats), f"Any of {', '.join(FORMATS)}.")
    flags.adopt_module_key_flags(model_flags)
    command.run(main)
