import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gswm_datasets.simulators import ray_tracing
from gswm_datasets.simulators.rigid_bodies import CUBE, CYLINDER, SPHERE, Bodies

SIZE = (96, 128)
quick = settings(max_examples=20)
shapes = st.sampled_from([SPHERE, CYLINDER, CUBE])
poses = st.tuples(st.floats(-2, 2), st.floats(-2, 2), st.floats(0, 6))


@jax.jit
def trace(bodies, pose):
    parts = (ray_tracing.render, ray_tracing.segment, ray_tracing.boxes)
    return [part(bodies, pose, SIZE) for part in parts]


def view(shape, pose, exists=(True, False), metal=False, second_pose=(0, 0, 0)):
    """The frame, segmentation and boxes of a red body, and perhaps a blue one."""
    bodies = Bodies(
        exists=np.array(exists),
        shape=np.full(2, shape, np.int32),
        half_size=np.full(2, 0.7, np.float32),
        metal=np.full(2, metal),
        colour=np.array([[0.8, 0, 0], [0, 0, 0.8]], np.float32),
    )
    return jax.device_get(trace(bodies, np.array([pose, second_pose], np.float32)))


def project(point):
    """A pinhole camera as a matrix; returns the pixel (row, column)."""
    rotation = np.array([(1, 0, 0), ray_tracing.DOWN, ray_tracing.FORWARD])
    x, y, depth = rotation @ (np.array(point) - ray_tracing.EYE)
    focal = ray_tracing.FOCAL_LENGTH * min(SIZE)
    return int(SIZE[0] / 2 + focal * y / depth), int(SIZE[1] / 2 + focal * x / depth)


@quick
@given(shapes, poses)
def test_boxes_enclose_the_traced_silhouette_tightly(shape, pose):
    frame, segmentation, boxes = view(shape, pose)
    pixels = np.argwhere(segmentation == 1)[:, ::-1] + 0.5
    centre, half = boxes[0, :2], boxes[0, 2:] / 2
    margins = np.array([pixels.min(axis=0) - centre + half, centre + half - pixels.max(axis=0)])
    assert margins.min() > -0.05
    assert margins.max() < 2  # a cube's corner can slip between pixel centres
    assert (frame[segmentation == 1, 0] > frame[segmentation == 1, 2]).all()


@quick
@given(shapes, poses)
def test_points_inside_a_body_project_onto_it(shape, pose):
    x, y, angle = pose
    segmentation = view(shape, pose)[1]
    reach, height = {SPHERE: (0.55, 0.7), CYLINDER: (0.6, 1.3), CUBE: (0.8, 1.3)}[shape]
    for turn in angle + np.pi / 4 + np.pi / 2 * np.arange(4):
        assert segmentation[project((x + reach * np.cos(turn), y + reach * np.sin(turn), height))]


@pytest.mark.parametrize("shape", [SPHERE, CYLINDER, CUBE])
def test_the_shadow_falls_away_from_the_light(shape):
    frame, segmentation, _ = view(shape, (0, 0, 0))
    empty = view(shape, (0, 0, 0), exists=(False, False))[0]
    light = np.array(ray_tracing.TO_LIGHT)
    near_top = np.array([0.4, 0, 1.15])
    shadowed = project(near_top - light * near_top[2] / light[2])
    assert segmentation[shadowed] == 0
    assert (frame[shadowed] < 0.8 * empty[shadowed]).all()
    assert (frame[project((-1.5, 0, 0))] == empty[project((-1.5, 0, 0))]).all()


@pytest.mark.parametrize("shape", [SPHERE, CYLINDER])
def test_only_metal_has_a_white_highlight(shape):
    def whitest(metal):
        frame, segmentation, _ = view(shape, (0, 0, 0), metal=metal)
        inside = frame[..., 0] > 200
        return frame[inside & (segmentation == 1), 1].max(initial=0)

    assert whitest(metal=False) < 80  # rubber has a faint sheen
    assert whitest(metal=True) > 120


@pytest.mark.parametrize("nearer", [0, 1])
def test_the_nearer_body_hides_the_farther_and_looks_larger(nearer):
    places = [(0, 0.75, 0), (0, 0.75, 0)]
    places[nearer] = (0, -0.75, 0)
    _, both, boxes = view(CYLINDER, places[0], exists=(True, True), second_pose=places[1])
    near, far = (view(CYLINDER, places[index])[1] > 0 for index in (nearer, 1 - nearer))
    assert (near & far).any()
    np.testing.assert_array_equal(both, np.where(near, nearer + 1, far * (2 - nearer)))
    assert boxes[nearer, 2] > boxes[1 - nearer, 2]
