import numpy as np
import pytest

from gswm_jax.errors import InputError
from gswm_jax.visualize import side_by_side


def test_every_panel_appears_whole_and_short_ones_hold_their_last_frame():
    def clip(*values, side):
        return np.stack([np.full((side, side, 3), value, np.uint8) for value in values])

    panels = [clip(1, 2, 3, side=10), clip(4, 5, side=20), clip(6, side=8)[0]]
    sheet = side_by_side(panels, ["a label longer than its panel"], columns=2)
    assert [(sheet[2, ..., 0] == value).sum() for value in (3, 5, 6)] == [100, 400, 64]
    first, second, third = (np.argwhere(sheet[0, ..., 0] == value)[0] for value in (1, 4, 6))
    assert first[0] == second[0] < third[0]
    assert first[1] == third[1] < second[1]


def test_labels_are_drawn_and_stills_stay_still():
    panel = np.zeros((40, 60, 3), np.uint8)
    left, right = side_by_side([panel], ["left"]), side_by_side([panel], ["right"])
    assert left.ndim == 3
    assert (left != right).any()


@pytest.mark.parametrize("panels", [[], [np.zeros((4, 4, 3))], [np.zeros((4, 4), np.uint8)]])
def test_unusable_panels_are_refused(panels):
    with pytest.raises(InputError, match="uint8 panels"):
        side_by_side(panels)
