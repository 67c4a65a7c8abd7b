import numpy as np
import pytest
from PIL import Image, ImageSequence

from gswm_jax import media
from gswm_jax.errors import InputError


def moving_square(height, width):
    video = np.full((6, height, width, 3), (30, 60, 90), np.uint8)
    for time, left in enumerate([0, 2, 2, 4, 6, 8]):  # one repeat, which must be kept
        video[time, 4:12, left : left + 8] = (220, 40, 20)
    return video


@pytest.mark.parametrize("size", [(32, 48), (33, 47)])
def test_a_gif_keeps_every_frame_and_loops(tmp_path, size):
    video = moving_square(*size)
    media.write_video(tmp_path / "new" / "a.gif", iter(video / 255), frame_rate=20)
    with Image.open(tmp_path / "new" / "a.gif") as image:
        assert (image.info["loop"], image.info["duration"]) == (0, 50)
        frames = [np.array(page.convert("RGB")) for page in ImageSequence.Iterator(image)]
    np.testing.assert_array_equal(frames, video)


@pytest.mark.parametrize(("size", "padded"), [((32, 48), (32, 48)), ((33, 47), (34, 48))])
def test_an_mp4_keeps_every_pixel_in_place(tmp_path, size, padded):
    video = moving_square(*size)
    media.write_video(tmp_path / "a.MP4", video, frame_rate=29.97)
    (clip,) = media.find_clips(tmp_path)
    assert (clip.size, clip.frame_rate) == (padded, pytest.approx(29.97))
    assert np.abs(clip.read()[:, : size[0], : size[1]].astype(int) - video).mean() < 3


@pytest.mark.parametrize(
    ("name", "frames", "rate", "cause"),
    [
        ("a.png", [np.zeros((8, 8))], 10, "must end in .gif or .mp4"),
        ("a.mp4", [], 10, "no frames"),
        ("a.mp4", [np.zeros((8, 8))], 0, "frame rate"),
        ("a.mp4", [np.zeros((8, 8)), np.zeros((8, 10))], 10, "frame 1: the size changes"),
        ("a.gif", [np.zeros((8, 8)), np.full((8, 8), np.nan)], 10, "frame 1: .* NaN"),
    ],
)
def test_a_failed_write_leaves_the_old_file(tmp_path, name, frames, rate, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=cause):
        media.write_video(tmp_path / name, frames, rate)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
