import numpy as np
import pytest
from PIL import Image

from gswm_jax import media


def only_frame(path):
    (clip,) = media.find_clips(path)
    (frame,) = clip.read()
    assert clip.size == frame.shape[:2]
    return frame


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_every_png_mode_looks_as_it_does_in_a_viewer(tmp_path, video, mode):
    image = Image.fromarray(video[0]).convert(mode)
    image.save(tmp_path / "a.png")
    np.testing.assert_array_equal(only_frame(tmp_path), image.convert("RGB"))


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_16_bit_gray_is_scaled_not_clipped(tmp_path, video, suffix):
    gray = video[0, ..., :1]
    Image.fromarray(gray[..., 0].astype(np.uint16) * 257).save(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(only_frame(tmp_path), gray.repeat(3, axis=-1))


def test_colours_under_transparency_stay_hidden(tmp_path):
    pixels = np.uint8([[[200, 100, 50, 255], [200, 100, 50, 128], [200, 100, 50, 0]]])
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert only_frame(tmp_path).tolist() == [[[200, 100, 50], [100, 50, 25], [0, 0, 0]]]


def test_a_palettes_transparent_colour_stays_hidden(tmp_path):
    image = Image.fromarray(np.uint8([[0, 1]]))
    image.putpalette([255, 0, 255, 10, 200, 30])
    image.save(tmp_path / "a.png", transparency=0)
    assert only_frame(tmp_path).tolist() == [[[0, 0, 0], [10, 200, 30]]]


@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_exif_orientation_is_applied(tmp_path, video, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # turn clockwise to view
    Image.fromarray(video[0]).save(tmp_path / f"a.{suffix}", exif=exif)
    np.testing.assert_array_equal(only_frame(tmp_path), np.rot90(video[0], -1))


@pytest.mark.parametrize("name", ["stack.tif", "animation.png", "animation.webp"])
def test_the_pages_of_one_file_are_a_clip(tmp_path, video, name):
    first, *rest = map(Image.fromarray, video)
    first.save(tmp_path / name, save_all=True, append_images=rest, lossless=True)
    np.testing.assert_array_equal(media.find_clips(tmp_path / name)[0].read(stride=2), video[::2])


def test_a_folder_of_stacks_is_a_clip_each(tmp_path, video):
    first, *rest = map(Image.fromarray, video)
    for name in ["cell_1.tif", "cell_2.tif"]:
        first.save(tmp_path / name, save_all=True, append_images=rest)
    clips = media.find_clips(tmp_path)
    assert [clip.name for clip in clips] == ["cell_1.tif", "cell_2.tif"]
    np.testing.assert_array_equal(clips[1].read(), video)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:400]), "truncated"),
        (lambda path: path.write_bytes(b""), "empty"),
        (lambda path: Image.new("RGB", (9, 9)).save(path), "its size is (9, 9)"),
        (lambda path: Image.new("1", (8193, 1)).save(path), "8,192"),
        (lambda path: Image.new("1", (10_000, 10_000)).save(path), "8,192"),
        (lambda path: Image.new("1", (14_000, 14_000)).save(path), "8,192"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_bad_frame_is_named(tmp_path, video, refusal, spoil, cause):
    for time in range(3):
        Image.fromarray(video[time]).save(tmp_path / f"frame_{time}.png")
    spoil(tmp_path / "frame_1.png")
    message = refusal(tmp_path)
    assert message.startswith(str(tmp_path / "frame_1.png"))
    assert cause in message
