import contextlib

import av
import numpy as np
import pytest
from PIL import Image

from gswm_jax import media
from gswm_jax.errors import InputError

FORMATS = {
    "clip.mp4": ("libx264", "yuv420p"),
    "CLIP.MOV": ("libx264", "yuv420p10le"),
    "día 1.WebM": ("libvpx", "yuv420p"),
    "clip.mkv": ("ffv1", "bgr0"),
    "clip.avi": ("mpeg4", "yuv420p"),
    "camera.avi": ("mjpeg", "yuvj420p"),
}


@pytest.fixture
def fading():
    """Frame t is one colour that tells t, which survives any codec."""
    levels = 40 + 6 * np.arange(30)
    colours = np.stack([levels, 250 - levels, np.full(30, 90)], axis=-1)
    return np.tile(colours[:, None, None].astype(np.uint8), (1, 32, 48, 1))


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_its_frames_in_order(tmp_path, encode, fading, name):
    (clip,) = media.find_clips(encode(tmp_path / name, fading, *FORMATS[name]))
    assert (clip.name, clip.size, clip.frame_rate) == (name, (32, 48), 25)
    assert np.abs(clip.read().astype(int) - fading).mean() < 3
    np.testing.assert_array_equal(clip.read(stride=7), clip.read()[::7])


def test_a_lossless_file_equals_its_array(tmp_path, encode, video):
    (clip,) = media.find_clips(encode(tmp_path / "a.mkv", video, "ffv1", "bgr0"))
    np.testing.assert_array_equal(clip.read((9, 10), 2), media.as_video(video, (9, 10), 2))


def test_the_tagged_colour_matrix_is_used(tmp_path):
    with av.open(str(tmp_path / "hd.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, {"colorspace": "bt709", "qp": "0"})
        stream.codec_context.height, stream.codec_context.width, stream.codec_context.pix_fmt = (
            16,
            16,
            "yuv444p",
        )
        green_in_bt709 = np.tile(np.uint8([173, 42, 26])[:, None, None], (1, 16, 16))
        container.mux(stream.encode(av.VideoFrame.from_ndarray(green_in_bt709, "yuv444p")))
        container.mux(stream.encode())
    np.testing.assert_allclose(media.find_clips(tmp_path)[0].read()[0, 8, 8], [0, 255, 0], atol=2)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_phones_rotation_flag_is_applied(tmp_path, encode, video, quarter_turns, mirrored):
    def flag(stream):
        stream.set_display_rotation(90 * quarter_turns, hflip=mirrored)

    (clip,) = media.find_clips(encode(tmp_path / "a.mov", video, "png", "rgb24", prepare=flag))
    upright = np.rot90(video, quarter_turns, axes=(1, 2))
    assert clip.size == upright.shape[1:3]
    np.testing.assert_array_equal(clip.read(), upright[:, :, ::-1] if mirrored else upright)


def test_transparent_video_is_composited(tmp_path, encode, video):
    rgba = np.concatenate([video, np.full_like(video[..., :1], 255)], axis=-1)
    rgba[:, :8, :, 3] = 0
    frames = media.find_clips(encode(tmp_path / "a.mov", rgba, "png", "rgba"))[0].read()
    assert not frames[:, :8].any()
    np.testing.assert_array_equal(frames[:, 8:], video[:, 8:])


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_transparent_webm_is_composited(tmp_path, encode, codec):
    def allow_alpha(stream):
        stream.codec_context.options = {"auto-alt-ref": "0"}

    rgba = np.full((4, 32, 32, 4), 255, np.uint8)
    rgba[:, :16, :, 3] = 0
    path = encode(tmp_path / "a.webm", rgba, codec, "yuva420p", prepare=allow_alpha)
    np.testing.assert_allclose(media.find_clips(path)[0].read(), media.as_video(rgba), atol=12)


@pytest.mark.parametrize(
    ("pix_fmt", "tags"),
    [
        (
            "yuv420p10le",
            {"colorspace": "bt2020nc", "color_primaries": "bt2020", "color_trc": "arib-std-b67"},
        ),
        ("yuv420p", {"flags": "+ildct+ilme"}),
        ("gray", {}),
    ],
    ids=["a phone's HDR", "interlaced", "gray"],
)
def test_cameras_pixel_formats_decode(tmp_path, encode, pix_fmt, tags):
    def tag(stream):
        stream.codec_context.options = tags

    gray = np.full((4, 32, 32, 3), 120, np.uint8)
    path = encode(tmp_path / "a.mov", gray, "libx264", pix_fmt, prepare=tag)
    np.testing.assert_allclose(media.find_clips(path)[0].read(), gray, atol=4)


def test_a_gif_of_partial_transparent_frames(tmp_path):
    rgba = np.zeros((5, 16, 24, 4), np.uint8)
    rgba[..., 1] = 200  # hidden
    for time in range(5):
        rgba[time, 4:8, 3 * time : 3 * time + 4] = (255, 0, 0, 255)
    first, *rest = map(Image.fromarray, rgba)
    first.save(tmp_path / "a.GIF", save_all=True, append_images=rest, disposal=2, duration=50)
    (clip,) = media.find_clips(tmp_path)
    assert clip.frame_rate == 20
    np.testing.assert_array_equal(clip.read(), media.as_video(rgba))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize(
    "oddity",
    [
        {"sound": 3},
        {"times": [*range(20), *range(60, 160, 10)]},
        {"times": list(range(250, 280))},
        {"times": list(range(250, 280)), "sound": 1},
    ],
    ids=["sound outlasts picture", "variable rate", "late start", "picture starts late"],
)
@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_whole_files_are_not_taken_for_truncated(tmp_path, encode, fading, name, oddity, codec):
    (clip,) = media.find_clips(encode(tmp_path / name, fading, codec, "yuv420p", **oddity))
    assert len(clip.read()) == 30


def test_frames_that_an_edit_trims_are_left_out(tmp_path, encode, fading):
    path = encode(tmp_path / "a.mov", fading, "libx264", "yuv420p", times=list(range(-10, 20)))
    assert np.abs(media.find_clips(path)[0].read().astype(int) - fading[10:]).mean() < 2.5


@pytest.mark.parametrize("name", [*FORMATS, "streamable.mp4", "clip.gif"])
def test_a_file_cut_anywhere_is_refused(tmp_path, encode, refusal, name):
    noise = np.random.default_rng(0).integers(0, 256, (30, 32, 48, 3), np.uint8)
    path = tmp_path / name
    if name in FORMATS:
        encode(path, noise, *FORMATS[name])
    else:
        media.write_video(path, noise)
    whole = path.read_bytes()
    with av.open(str(path)) as container:
        between_frames = [packet.pos for packet in container.demux() if packet.size][15]
    for end in [between_frames, *np.linspace(1, 0.8 * len(whole), 12, dtype=int)]:
        path.write_bytes(whole[:end])
        message = refusal(path)
        assert name in message
        assert "truncated" in message


def test_other_files_posing_as_video_are_refused(tmp_path, refusal):
    (tmp_path / "empty.mp4").touch()
    assert refusal(tmp_path / "empty.mp4") == f"{tmp_path / 'empty.mp4'}: the file is empty"
    (tmp_path / "page.mp4").write_text("<html>Sign in to download</html>")
    assert "page.mp4: truncated, damaged or not a video" in refusal(tmp_path / "page.mp4")


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.mp4\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp4\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_does_not_open_the_files_that_it_names(tmp_path, video, refusal, playlist):
    media.write_video(tmp_path / "other.mp4", video)
    (tmp_path / "list.mp4").write_text(playlist)
    with contextlib.chdir(tmp_path):
        assert "list.mp4: truncated, damaged or not a video" in refusal("list.mp4")


def test_a_name_with_a_colon_is_a_file_not_a_protocol(tmp_path, video):
    with contextlib.chdir(tmp_path):
        media.write_video("take:1 %d.mp4", video)
        assert len(media.find_clips("take:1 %d.mp4")[0].read()) == len(video)


def test_huge_frames_are_refused_when_found(tmp_path, encode):
    path = encode(tmp_path / "wide.mkv", np.zeros((1, 8, 8200, 3), np.uint8), "ffv1", "bgr0")
    with pytest.raises(InputError, match=r"wide\.mkv.*8200 wide.*8,192"):
        media.find_clips(path)


def test_tags_in_another_encoding_are_ignored(tmp_path, encode, fading):
    path = encode(
        tmp_path / "a.mkv",
        fading,
        "libx264",
        "yuv420p",
        prepare=lambda s: s.metadata.update(title="cafe!"),
    )
    path.write_bytes(path.read_bytes().replace(b"cafe!", "café!".encode("latin-1")))
    assert len(media.find_clips(path)[0].read()) == 30
