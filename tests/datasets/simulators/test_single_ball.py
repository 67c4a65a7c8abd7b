import numpy as np

from gswm_datasets.simulators.single_ball import SingleBall


def test_the_ball_falls_then_takes_either_branch(simulate):
    _, position, present, velocity = simulate(SingleBall(), 400)
    right = position[:, -1, 0, 0] > 32
    assert 0.42 < right.mean() < 0.58
    assert present.all()
    for goes, end in ((right, (57, 57)), (~right, (7, 57))):
        path = np.vstack([np.linspace((32, 7), (32, 32), 5), np.linspace((32, 32), end, 5)[1:]])
        assert (position[goes, :, 0] == path).all()
        assert (velocity[goes, :-1, 0] == np.diff(path, axis=0)).all()
