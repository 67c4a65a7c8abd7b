import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from gswm_jax import media


def fill(folder, names):
    """Writes the named files; each image's brightness is 20 + its place in `names`."""
    for place, name in enumerate(names):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        frames = np.full((2, 8, 8, 3), 20 + place, np.uint8)
        if "/." in f"/{name}" or path.suffix == ".txt":
            path.write_text("not a picture")
        elif path.suffix in (".mp4", ".gif"):
            media.write_video(path, frames)
        elif path.suffix == ".npy":
            np.save(path, np.zeros((50, 10, 4)) if "boxes" in name else frames)
        else:
            Image.fromarray(frames[0]).save(path)
    return folder


def places(folder):
    return [(clip.read()[:, 0, 0, 0] - 20).tolist() for clip in media.find_clips(folder)]


def numbered(pattern, count):
    return [pattern.format(number) for number in range(count)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["frame_1.png", "frame_2.PNG", "Frame_10.png"], [[0, 1, 2]]),
        (["é 1.png", "é 2.png", "._é 1.png", "notes.txt", "poster.png"], [[0, 1]]),
        (
            ["run 2/1.png", "run 2/2.png", "run 10/1.png", "run 10/2.png", "logo.png"],
            [[0, 1], [2, 3]],
        ),
        (["a/0.png", "a/1.png", ".git/0.png", ".git/1.png", "__MACOSX/a/._0.png"], [[0, 1]]),
        (["ep1_0.png", "ep1_1.png", "ep2_0.png", "ep2_1.png"], [[0, 1], [2, 3]]),
        (["cat_0.png", "cat_1.png", "dog_0.png", "dog_1.png"], [[0, 1], [2, 3]]),
        (["12-00-58.png", "12-00-59.png", "12-01-00.png", "12-01-01.png"], [[0, 1, 2, 3]]),
        (["t0.png", "t0.25.png", "t0.5.png", "t0.75.png", "t1.png", "t1.25.png"], [[*range(6)]]),
        (["0.0.png", "0.25.png", "0.5.png", "1.0.png", "1.25.png", "1.5.png"], [[*range(6)]]),
        (["1_af.png", "2_3c.png", "3_9b1.png", "10_e.png"], [[0, 1, 2, 3]]),
        (["a.png", "b.png", "c.png"], [[0, 1, 2]]),
        ([*numbered("{}.png", 9), "preview.gif", "boxes.npy"], [[*range(9)]]),
        ([*numbered("{}.png", 9), "plot1.png", "plot2.png"], [[*range(9)]]),
    ],
)
def test_frames_are_grouped_and_ordered(tmp_path, names, expected):
    assert places(fill(tmp_path, names)) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["v10.mp4", "v2.gif", "._v2.gif", "sub/v1.mp4"], ["sub/v1.mp4", "v2.gif", "v10.mp4"]),
        (["a.mp4", "plot1.png", "plot2.png", "boxes1.npy", "boxes2.npy"], ["a.mp4"]),
        (numbered("{}.mp4", 8) + numbered("{}.jpg", 8), numbered("{}.mp4", 8)),
        (["a.npy", "b.npy", "preview.gif"], ["a.npy", "b.npy"]),
        (["videos/a.mp4", "frames/1.png", "frames/2.png"], ["frames", "videos/a.mp4"]),
    ],
)
def test_a_folders_clips_are_told_from_what_lies_beside_them(tmp_path, names, expected):
    assert [clip.name for clip in media.find_clips(fill(tmp_path, names))] == expected


def test_pictures_that_are_left_out_are_reported(tmp_path, caplog):
    media.find_clips(fill(tmp_path, ["a.mp4", "poster.png", "notes.txt"]))
    assert "Left out 1 file(s)" in caplog.text
    assert "poster.png" in caplog.text


def test_a_link_to_a_parent_is_not_followed_twice(tmp_path):
    (fill(tmp_path, ["sub/a.mp4"]) / "sub" / "loop").symlink_to(tmp_path)
    assert [clip.name for clip in media.find_clips(tmp_path)] == ["sub/a.mp4"]


def test_find_files_lists_what_clips_depend_on(tmp_path):
    fill(tmp_path, ["a.mp4", "notes.txt", "._a.mp4", "sub/1.png"])
    assert media.find_files(tmp_path) == [tmp_path / "a.mp4", tmp_path / "sub/1.png"]


@pytest.mark.parametrize(
    ("names", "path", "cause"),
    [
        ([], "", "holds no videos"),
        (["notes.txt", "._a.mp4"], "", "holds no videos"),
        ([], "typo", "no such file or folder"),
        (["notes.txt"], "notes.txt", "not a known kind of file"),
        (["1.png", "1.jpg", "2.png"], "", "same frame number"),
    ],
)
def test_paths_without_clips_are_refused(tmp_path, refusal, names, path, cause):
    message = refusal(fill(tmp_path, names) / path)
    assert message.startswith(str(tmp_path / path))
    assert cause in message


def test_a_broken_link_is_named(tmp_path, refusal):
    (fill(tmp_path, ["a.mp4"]) / "b.mp4").symlink_to(tmp_path / "unplugged")
    assert refusal(tmp_path).startswith(f"{tmp_path / 'b.mp4'}: No such file")


@settings(max_examples=30)
@given(
    st.lists(st.integers(0, 10**6), unique=True), st.integers(0, 7), st.text("aZé _²", max_size=5)
)
def test_names_sort_by_their_number(numbers, padding, prefix):
    names = {f"{prefix}{number:0{padding}}.png": number for number in numbers}
    assert [names[name] for name in sorted(names, key=media.natural_order)] == sorted(numbers)
