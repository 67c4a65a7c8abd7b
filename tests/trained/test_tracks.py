import base64
import dataclasses
import io
import re

import motmetrics
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from gswm_jax import InputError, media
from tests.trained import untrained
from tests.trained.untrained import video


@pytest.fixture
def tracks():
    return untrained.model().with_stride(2).track(video(6, size=(48, 96)))


def test_pictures_are_the_same_whatever_chunk_they_fall_in():
    tracks = untrained.model().track(video(2, 21))
    assert "frames" not in vars(tracks)
    assert_allclose(tracks.frames[1, 8:14], tracks[1].during(8, 14).frames, atol=1e-6)
    assert tracks.layers.shape == (2, 21, 5, 64, 64, 4)
    assert (tracks.layers[..., :3] <= tracks.layers[..., 3:] + 1e-6).all()
    alphas = np.moveaxis(tracks.layers[..., 3], 2, -1)
    assert (np.take_along_axis(alphas, tracks.segmentation[..., None] - 1, -1) > 0)[
        tracks.segmentation > 0
    ].all()
    uncovered = alphas.max(axis=-1) == 0
    assert uncovered.any() and not tracks.segmentation[uncovered].any()
    assert_allclose(tracks.frames[uncovered], tracks.background[uncovered])


def test_motmetrics_reads_the_csv(tracks, tmp_path):
    tracks.save(tmp_path / "tracks.csv")
    table = motmetrics.io.loadtxt(tmp_path / "tracks.csv", fmt="mot15-2D")
    assert len(table) == tracks.present.sum() > 0
    for step, slot in np.argwhere(tracks.present):
        row = table.loc[(2 * step + 1, tracks.ids[step, slot] + 1)]
        box = [row.X + row.Width / 2, row.Y + row.Height / 2, row.Width, row.Height]
        assert_allclose(box, tracks.boxes[step, slot], atol=2e-3)


def test_the_npz_holds_the_arrays_and_the_pictures_asked_for(tracks, tmp_path):
    tracks.save(tmp_path / "tracks.npz", pictures=["frames"])
    with np.load(tmp_path / "tracks.npz") as saved:
        assert {"boxes", "features", "frame_numbers", "frames"} <= set(saved)
        assert saved["format_version"] == 1
        for name in set(saved) - {"format_version"}:
            assert_array_equal(saved[name], getattr(tracks, name))


@pytest.mark.parametrize("name", ["tracks.gif", "tracks.mp4"])
def test_an_animation_has_a_frame_for_each_step(tracks, tmp_path, name):
    dataclasses.replace(tracks, frame_rate=50.0).during(1, None).save(tmp_path / name)
    (clip,) = media.find_clips(tmp_path / name)
    assert len(clip.read()) == 2
    assert clip.frame_rate == 25


def test_a_notebook_shows_the_start_of_a_large_result():
    futures = untrained.model().imagine(video(2), 2, samples=2, seed=0)
    page = futures[[0, 1] * 5]._repr_html_()
    gif = base64.b64decode(re.search('base64,([^"]+)', page)[1])
    assert Image.open(io.BytesIO(gif)).n_frames == 2
    assert "only the first are shown" in page


def test_no_objects_is_a_result_like_any_other(tracks, tmp_path):
    nothing = tracks.snapshots._replace(presence=0 * tracks.presence)
    empty = dataclasses.replace(tracks, snapshots=nothing)
    empty.save(tmp_path / "empty.csv")
    assert (tmp_path / "empty.csv").read_text() == ""
    assert "up to 0 objects" in empty._repr_html_()
    assert not empty.segmentation.any()


def test_a_file_is_replaced_only_on_request_and_only_by_a_whole_one(tracks, tmp_path):
    path = tmp_path / "tracks.npz"
    path.write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        tracks.save(path)
    with pytest.raises(InputError, match="Did you mean 'frames'"):
        tracks.save(path, overwrite=True, pictures=["frame"])
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "mine"
    tracks.save(path, overwrite=True)
    assert "boxes" in np.load(path)


def test_what_cannot_be_done_is_named(tracks, tmp_path):
    with pytest.raises(InputError, match="must end in"):
        tracks.save(tmp_path / "tracks.txt")
    with pytest.raises(InputError, match="one video"):
        untrained.model().track(video(2, 2)).save(tmp_path / "tracks.csv")
    with pytest.raises(InputError, match="none of these 3 steps"):
        tracks.during(5, 9)
    with pytest.raises(InputError, match="no batch axis"):
        tracks[0]
