import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from gswm_jax import media

SCRIPT = Path(__file__).parents[2] / "examples" / "make_sprite_videos.py"


def test_the_true_boxes_hold_everything_that_moves(tmp_path, monkeypatch):
    def run(out):
        arguments = [str(out), "--videos=2", "--held-out=3", "--frames=60"]
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), *arguments])
        runpy.run_path(str(SCRIPT), run_name="__main__")
        return dict(np.load(out / "truth.npz"))

    truth = run(tmp_path / "first")
    np.testing.assert_array_equal(run(tmp_path / "again")["boxes"], truth["boxes"])
    with pytest.raises(SystemExit):
        run(tmp_path / "first")

    assert len(media.find_clips(tmp_path / "first" / "videos")) == 2
    clips = media.find_clips(tmp_path / "first" / "held_out")
    assert [clip.name for clip in clips] == truth["names"].tolist()
    videos = np.stack([clip.read() for clip in clips])
    background = np.median(videos[:, ::4], axis=(0, 1))
    is_sprite = np.abs(videos[:, ::10] - background).max(axis=-1) > 50
    covered = np.zeros_like(is_sprite)
    for video, time, slot in np.argwhere(truth["present"][:, ::10]):
        x, y, side, _ = truth["boxes"][video, 10 * time, slot]
        box = video, time, *(slice(int(c - side / 2), int(c + side / 2)) for c in (y, x))
        assert is_sprite[box].mean() > 0.3
        covered[box] = True
    assert covered[is_sprite].mean() > 0.99
