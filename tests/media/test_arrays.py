import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gswm_jax import media
from gswm_jax.errors import InputError

SPELLINGS = {
    "float32": lambda video: video.astype(np.float32) / 255,
    "float16": lambda video: (video / 255).astype(np.float16),
    "int64": lambda video: video.astype(np.int64),
    "uint16": lambda video: video.astype(np.uint16) * 257,
    "big-endian": lambda video: (video.astype(np.uint16) * 257).astype(">u2"),
    "channels first": lambda video: np.moveaxis(video, -1, 1),
    "opaque RGBA": lambda video: np.concatenate([video, np.full_like(video[..., :1], 255)], -1),
    "list of frames": list,
    "jax": jnp.asarray,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_same_pixels_give_the_same_frames(video, spelling):
    np.testing.assert_array_equal(media.as_video(SPELLINGS[spelling](video)), video)
    resized = media.as_video(SPELLINGS[spelling](video), (8, 8))
    np.testing.assert_array_equal(resized, media.as_video(video, (8, 8)))


def test_bfloat16_is_a_float(video):
    frames = media.as_video(jnp.asarray(video / 255, jnp.bfloat16))
    np.testing.assert_allclose(frames, video, atol=1)


def test_gray_and_boolean_become_rgb(video):
    gray = video[..., :1]
    for spelling in (gray, gray[..., 0], np.moveaxis(gray, -1, 1)):
        np.testing.assert_array_equal(media.as_video(spelling), gray.repeat(3, -1))
    np.testing.assert_array_equal(media.as_video(gray > 99), 255 * (gray > 99).repeat(3, -1))


def test_a_batch_and_a_single_frame_match_the_clip(video):
    frames = media.as_video(video, (8, 12), 5)
    assert frames.shape == (3, 8, 12, 3)
    np.testing.assert_array_equal(media.as_video([video[::-1], video], (8, 12), 5)[1], frames)
    np.testing.assert_array_equal(media.as_frame(video[5], (8, 12)), frames[1])


@settings(max_examples=25)
@given(st.integers(200, 1100), st.integers(200, 1100), st.floats(0.2, 0.7), st.floats(0.2, 0.7))
def test_resizing_keeps_an_objects_place_and_area(height, width, y, x):
    top, left = int(y * height), int(x * width)
    image = np.zeros((height, width), np.uint8)
    image[top : top + height // 10, left : left + width // 10] = 255
    small = media.as_frame(image, (32, 48))[..., 0]
    rows, columns = np.indices(small.shape) + 0.5
    found = np.average(rows, weights=small), np.average(columns, weights=small)
    true = (top + height // 10 / 2) * 32 / height, (left + width // 10 / 2) * 48 / width
    np.testing.assert_allclose(found, true, atol=0.06)
    np.testing.assert_allclose(small.mean(), image.mean(), rtol=0.03)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda video: np.where(video == 7, np.nan, 0.5), "NaN"),
        (lambda video: np.where(video == 7, np.inf, 0.5), "floats must be from 0 to 1"),
        (lambda video: video.astype(np.float32), "floats must be from 0 to 1"),
        (lambda video: video / 127.5 - 1, "floats must be from 0 to 1"),
        (lambda video: video.astype(np.int32) * 2, "from 0 to 255"),
        (lambda video: video.astype(np.uint16), "black"),
        (lambda video: video // 128, "black"),
        (lambda video: np.concatenate([video, 0 * video[..., :1]], -1), "alpha is 0"),
        (lambda video: video.astype(np.complex64), "not pixels"),
        (lambda video: video[:0], "empty"),
        (lambda video: [video[0], video[1, 1:]], "differ in shape"),
    ],
)
def test_bad_values_are_refused(video, spoil, cause):
    with pytest.raises(InputError, match=f"^mine.*{cause}"):
        media.as_video(spoil(video), name="mine")


def test_12_bit_data_in_16_bits_gets_a_warning(video, caplog):
    assert media.as_video(video.astype(np.uint16) * 16).max() == 16
    assert "very dark" in caplog.text


@pytest.mark.parametrize(
    "shape",
    [(16, 16), (16, 16, 3), (9, 3, 16, 3), (5, 9, 16, 16), (3, 9, 16, 16), (9, 4, 16, 16),
     (3, 3, 16, 16), (9, 16, 16, 2), (2, 2, 9, 16, 16, 3)],
)  # fmt: skip
def test_ambiguous_axes_are_refused(shape):
    with pytest.raises(InputError, match="ambiguous"):
        media.as_video(np.zeros(shape, np.uint8))


def test_bad_settings_are_refused(video):
    with pytest.raises(InputError, match="stride must be at least 1"):
        media.as_video(video, stride=0)
    with pytest.raises(InputError, match="the frame size"):
        media.as_video(video, (0, 8))


def test_importing_loads_no_decoder():
    script = "import sys, gswm_jax.media; print(sorted({'av', 'h5py'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
