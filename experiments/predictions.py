"""What `experiments.predict` makes of a clip, for each kind of model."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from gswm_jax import media
from gswm_jax.errors import InputError, unknown
from gswm_jax.trained import StillModel, StillScene, Tracks, VideoModel, still_scenes, tracks
from gswm_jax.trained.inputs import example_keys, whole_number
from gswm_jax.trained.video_model import MAX_STEPS

MAX_SAMPLES = 1_000


@dataclasses.dataclass(frozen=True)
class Options:
    """The command's flags."""

    steps: int = 20
    observe: int | None = None
    samples: int | None = None
    seed: int | None = None
    discover: str = "every"
    stride: int | None = None
    slots: int | None = None
    iterations: int | None = None
    formats: Sequence[str] | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        whole_number(self.steps, "--steps", 0, MAX_STEPS)
        if self.observe is not None:
            whole_number(self.observe, "--observe", 1, 2**31 - 1)
        if self.samples is not None:
            whole_number(self.samples, "--samples", 1, MAX_SAMPLES)
            if self.seed is None:
                raise InputError("--samples needs --seed: without one, every future is the same.")

    def require_unset(self, *names: str, kind: str) -> None:
        for name in names:
            if getattr(self, name) != getattr(Options, name):
                raise InputError(f"--{name} is not for a model of {kind}.")

    def formats_among(self, known: Sequence[str], default: Sequence[str]) -> list[str]:
        chosen = default if self.formats is None else self.formats or [""]
        names = list(dict.fromkeys(name.lower() for name in chosen))
        for name in names:
            if name not in known:
                raise unknown("format", name, known)
        return names


class Prediction(Protocol):
    """A model with its options. Making one refuses bad options, before any work."""

    stride: int
    stems: list[str]  # of the files in each clip's folder
    formats: list[str]

    def find_clips(self, source: str) -> list[media.Clip]: ...

    def results(self, clip: media.Clip) -> Sequence[Any]:
        """One for each stem, with a method `save(path, overwrite)`."""
        ...


class VideoPrediction:
    """The tracks, then each imagined future."""

    def __init__(self, model: VideoModel, options: Options) -> None:
        options.require_unset("slots", "iterations", kind="videos")
        self._model = model if options.stride is None else model.with_stride(options.stride)
        self._options = options
        model.start(discover=options.discover, seed=options.seed)
        futures = [f"future_{n}" for n in range(options.samples or 0)] or ["future"]
        self.stride = self._model.frame_stride
        self.stems = ["tracks", *(futures if options.steps else [])]
        self.formats = options.formats_among(tracks.FORMATS, default=("csv", "npz", "mp4"))

    def find_clips(self, source: str) -> list[media.Clip]:
        return media.find_clips(source)

    def results(self, clip: media.Clip) -> list[Tracks]:
        options = self._options
        tracked = self._model.track(clip, options.discover)
        if not options.steps:
            return [tracked]
        future = self._model.imagine(tracked.state, options.steps, options.samples, options.seed)
        future = dataclasses.replace(future, frame_rate=tracked.frame_rate)
        return [tracked, *([future[n] for n in range(options.samples or 0)] or [future])]


class StillPrediction:
    """The layers of an image, or of each image in an array."""

    def __init__(self, model: StillModel, options: Options) -> None:
        options.require_unset("steps", "samples", "discover", "stride", kind="still images")
        example_keys(options.seed, ())
        network = model.network_with(options.slots, options.iterations)
        self._model, self._seed = dataclasses.replace(model, network=network), options.seed
        self.stride, self.stems = 1, ["scene"]
        self.formats = options.formats_among(still_scenes.FORMATS, default=still_scenes.FORMATS)

    def find_clips(self, source: str) -> list[media.Clip]:
        return media.find_images(source)

    def results(self, clip: media.Clip) -> list[StillScene]:
        scene = self._model.decompose(clip, seed=self._seed)
        return [scene[0] if clip.frame_count == 1 else scene]


PREDICTIONS: dict[type, Callable[[Any, Options], Prediction]] = {
    VideoModel: VideoPrediction,
    StillModel: StillPrediction,
}
