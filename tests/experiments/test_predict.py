import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from experiments.predict import folder_names, predict
from experiments.predictions import Options
from gswm_jax import InputError, media
from tests.trained import untrained
from tests.trained.untrained import video

QUICK = Options(steps=2, formats=["npz"])


@pytest.fixture
def clips(tmp_path):
    for name in ("a.mp4", "a.gif", "day/a.mp4"):
        media.write_video(tmp_path / "clips" / name, video(4, size=(32, 48)))
    return tmp_path / "clips"


def written(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


def test_the_command_writes_every_format_and_shows_progress(clips, tmp_path):
    untrained.model().save(tmp_path / "model.safetensors")
    command = [sys.executable, "-m", "experiments.predict", f"--model={tmp_path}", "--stride=2"]
    command += [f"--input={clips / 'a.gif'}", f"--output={tmp_path / 'out'}", "--steps=3"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0 and "2/2" in run.stderr, run.stderr
    assert written(tmp_path / "out") == [
        f"a_gif/{stem}.{kind}" for stem in ("future", "tracks") for kind in ("csv", "mp4", "npz")
    ]
    assert np.load(tmp_path / "out/a_gif/future.npz")["frame_numbers"].tolist() == [4, 6, 8]


def test_clips_with_one_stem_get_folders_of_their_own(clips, tmp_path):
    model, output = untrained.model(), tmp_path / "out"
    folders = predict(model, str(clips), str(output), QUICK)
    assert folders == [output / name for name in ("a_gif", "a_mp4", "day/a_mp4")]
    tracks, future = (np.load(folders[0] / name)["boxes"] for name in ("tracks.npz", "future.npz"))
    assert_array_equal(tracks, model.track(clips / "a.gif").boxes)
    assert_allclose(future, model.imagine(clips / "a.gif", 2).boxes, atol=1e-3)


def test_folder_names_are_distinct_and_stay_inside():
    names = folder_names(["a.mp4", "A.mp4", "a mp4", "x.h5:../../up", "b.npy[1]"])
    assert names == ["a_mp4", "A_mp4_2", "a_mp4_3", "x_h5/_/up", "b_npy_1"]


def test_nothing_is_written_if_any_file_exists(clips, tmp_path):
    mine = tmp_path / "out/day/a_mp4/future.npz"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(InputError, match="pass --overwrite"):
        predict(untrained.model(), str(clips), str(tmp_path / "out"), QUICK)
    assert written(tmp_path / "out") == ["day/a_mp4/future.npz"] and mine.read_text() == "mine"


def test_results_under_the_input_are_not_read_as_clips(clips):
    options = Options(steps=0, formats=["gif"], overwrite=True)
    runs = [predict(untrained.model(), str(clips), str(clips / "out"), options) for _ in range(2)]
    assert runs[0] == runs[1]
    assert written(runs[0][0]) == ["tracks.gif"]


def test_samples_follow_the_observed_frames(clips, tmp_path):
    options = Options(steps=2, observe=3, samples=2, seed=0, formats=["npz"])
    (folder,) = predict(untrained.model(), str(clips / "a.mp4"), str(tmp_path / "out"), options)
    assert written(folder) == ["future_0.npz", "future_1.npz", "tracks.npz"]
    assert np.load(folder / "future_1.npz")["frame_numbers"].tolist() == [3, 4]


def test_a_bad_clip_does_not_stop_the_rest(tmp_path):
    np.save(tmp_path / "batch.npy", np.stack([np.full((2, 16, 16, 3), x) for x in (np.nan, 0.5)]))
    with pytest.raises(InputError, match=r"1 of 2 clips failed:\n.*NaN"):
        predict(untrained.model(), str(tmp_path / "batch.npy"), str(tmp_path / "out"), QUICK)
    assert written(tmp_path / "out") == ["batch_npy_1/future.npz", "batch_npy_1/tracks.npz"]


@pytest.mark.parametrize(
    "option",
    [{"steps": -1}, {"samples": 2}, {"formats": ["avi"]}, {"stride": 0}, {"discover": "all"}],
)
def test_bad_options_are_refused_before_the_input_is_opened(option):
    with pytest.raises(InputError, match=next(iter(option))[:-1]):
        predict(untrained.model(), "nowhere", "out", Options(**option))
