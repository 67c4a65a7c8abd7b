"""Episodes whose truth can be read off their pixels, and a predictor that reads it."""

import functools

import numpy as np
import pytest

SIZE = (32, 48)
HORIZON = 40


def _script(number):
    """Two squares that move right at one and half a pixel a frame."""
    time = np.arange(HORIZON)[:, None]
    velocity = np.broadcast_to([[1.0, 0], [0.5, 0]], (HORIZON, 2, 2))
    boxes = np.full((HORIZON, 2, 4), 6, np.float32)
    boxes[..., 0], boxes[..., 1] = 4 + time * velocity[..., 0], [6, 20 + number % 5]
    segmentation = np.zeros((HORIZON, *SIZE), np.uint8)
    for t, index in np.ndindex(HORIZON, 2):
        x, y = boxes[t, index, :2].astype(int)
        segmentation[t, y - 3 : y + 3, x - 3 : x + 3] = index + 1
    video = np.array([[0, 0, 0], [255, 0, 0], [0, 0, 255]], np.uint8)[segmentation]
    video[:, 0, 0, 0] = number
    return {
        "video": video,
        "boxes": boxes,
        "velocity": velocity.astype(np.float32),
        "present": np.ones((HORIZON, 2), bool),
        "ids": np.tile(np.arange(2, dtype=np.int32), (HORIZON, 1)),
        "segmentation": segmentation,
    }


class _Result:
    def __init__(self, arrays, reads):
        self._arrays, self._reads = arrays, reads

    def __getattr__(self, name):
        self._reads.append(name)
        return self._arrays[name]


class Oracle:
    """Answers with the truth and a spare slot, after `edit(arrays, episode number)`."""

    def __init__(self, edit=lambda arrays, number: None):
        self.edit, self.calls, self.reads, self.seeds = edit, [], [], []

    def track(self, video):
        self.calls.append(("track", video.shape))
        return _Result(self._answer(video, slice(0, video.shape[1])), self.reads)

    def imagine(self, video, *, steps, samples=None, seed=None, discover="every"):
        self.calls.append(("imagine", video.shape, steps, samples, discover))
        self.seeds.append(seed)
        arrays = self._answer(video, slice(video.shape[1], video.shape[1] + steps))
        if samples:
            arrays = {name: np.stack([values] * samples) for name, values in arrays.items()}
        return _Result(arrays, self.reads)

    def _answer(self, video, steps):
        answers = []
        for number in video[:, 0, 0, 0, 0].tolist():
            truth = {name: values[steps] for name, values in _script(number).items()}
            frames = truth["video"] / np.float32(255)
            alpha = (truth["segmentation"][:, None] == [[[1]], [[2]], [[3]]])[..., None]
            arrays = {
                "boxes": truth["boxes"][:, [0, 1, 1]],
                "presence": np.tile([0.9, 0.9, 0.1], (len(frames), 1)),
                "ids": np.tile([7, 8, -1], (len(frames), 1)),
                "frames": frames,
                "segmentation": truth["segmentation"],
                "background": np.zeros_like(frames),
                "layers": np.concatenate([frames[:, None] * alpha, alpha], -1),
            }
            self.edit(arrays, number)
            answers.append(arrays)
        return {name: np.stack([answer[name] for answer in answers]) for name in answers[0]}


@pytest.fixture
def oracle():
    return Oracle


@pytest.fixture(scope="session")
def make_episodes():
    script = functools.cache(_script)

    def make(*lengths, truth=True):
        return [
            {name: x[:length] for name, x in script(number).items() if truth or name == "video"}
            for number, length in enumerate(lengths)
        ]

    return make
