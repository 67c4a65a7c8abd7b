import numpy as np
import pytest

from gswm_jax.errors import InputError
from gswm_jax.visualize import draw_boxes, enlarge
from gswm_jax.visualize.palette import colour_of

BLACK = np.zeros((32, 64, 3), np.uint8)


def draw(box, presence=1.0, identity=3, frame=BLACK, **options):
    arrays = np.array([box], float), np.array([presence]), np.array([identity])
    return draw_boxes(frame, *arrays, **options)


def test_the_outline_lies_on_the_box_in_the_colour_of_its_id():
    picture = draw([40, 16, 20, 10], show_ids=False)
    assert picture.shape == (128, 256, 3)
    rows, columns = np.nonzero((picture == colour_of(3)).all(-1))
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (119, 200, 43, 84)
    assert not picture[64, 160].any()


def test_boxes_from_larger_frames_are_rescaled():
    rescaled = draw([80, 48, 40, 30], frame_size=(96, 128))
    np.testing.assert_array_equal(rescaled, draw([40, 16, 20, 10]))


def test_ids_that_share_a_colour_differ_by_their_tags():
    assert colour_of(1) == colour_of(13)
    assert (draw([40, 16, 20, 10], identity=1) != draw([40, 16, 20, 10], identity=13)).any()


@pytest.mark.parametrize(
    ("box", "presence"), [([9, 9, 5, 5], 0.4), ([np.nan] * 4, 1), ([-1e30, 9, 5, 5], 1)]
)
def test_absent_broken_and_distant_boxes_draw_nothing(box, presence):
    assert not draw(box, presence).any()


def test_a_tiny_frame_is_drawn_on_a_copy():
    frame = np.zeros((5, 5, 3), np.uint8)
    assert draw([0, 0, 0, 0], frame=frame, scale=1).any()
    assert not frame.any()


def test_each_frame_of_a_batch_gets_its_own_boxes():
    presence = np.eye(2, 3)[..., None]
    boxes, ids = np.full((2, 3, 1, 4), 9.0), np.zeros((2, 3, 1), int)
    pictures = draw_boxes(np.zeros((2, 3, 32, 32, 3)), boxes, presence, ids)
    np.testing.assert_array_equal(pictures.any((2, 3, 4)), presence[..., 0])


def test_floats_are_clipped_and_other_integers_are_refused():
    assert enlarge(np.array([[[np.nan, 0.5, 7]]]), 1).tolist() == [[[0, 128, 255]]]
    with pytest.raises(InputError, match="not int64"):
        enlarge(np.zeros((2, 2, 3), np.int64))
