import numpy as np

from gswm_jax.visualize import draw_futures, draw_layers, draw_segmentation
from gswm_jax.visualize.palette import INK, colour_of


def test_each_future_grows_a_path_in_its_own_colour():
    boxes = np.full((2, 3, 1, 4), 32.0)
    boxes[:, :, 0, 0] = [[32, 20, 8], [32, 44, 56]]
    animation = draw_futures(np.zeros((64, 64, 3)), boxes, np.ones((2, 3, 1)))
    assert tuple(animation[-1, 128, 4 * 14]) == colour_of(0)
    assert tuple(animation[-1, 128, 4 * 50]) == colour_of(1)
    assert tuple(animation[1, 128, 4 * 14]) == tuple(animation[1, 0, 0])
    short = draw_futures(np.zeros((64, 64, 3)), boxes, np.ones((2, 3, 1)), trail=1)
    assert tuple(short[-1, 128, 4 * 26]) == tuple(short[-1, 0, 0]) != tuple(animation[-1, 128, 104])


def test_layers_show_the_background_and_only_the_slots_in_use():
    background = np.broadcast_to([0.0, 0, 1], (2, 16, 16, 3))
    layers = np.zeros((2, 3, 16, 16, 4))
    layers[1, 2, :4, :4] = [1, 0, 0, 1]
    sheet = draw_layers(background, layers, scale=1)
    assert (sheet == (0, 0, 255)).all(-1).sum((1, 2)).tolist() == [256, 256]
    assert (sheet == (255, 0, 0)).all(-1).sum((1, 2)).tolist() == [0, 16]
    assert sheet.shape == draw_layers(background, layers[:, 2:], scale=1).shape


def test_segmentation_takes_the_colours_of_ids():
    picture = draw_segmentation(np.array([[0, 3]]), scale=1)
    np.testing.assert_array_equal(picture[0], [INK, colour_of(2)])
