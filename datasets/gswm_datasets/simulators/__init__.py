"""The simulated worlds, by dataset name."""

from gswm_datasets.simulators.balls import Balls
from gswm_datasets.simulators.maze import Maze
from gswm_datasets.simulators.objects_3d import Objects3D
from gswm_datasets.simulators.simulator import Simulator
from gswm_datasets.simulators.single_ball import SingleBall

SIMULATORS: dict[str, Simulator] = {
    "balls_occlusion": Balls(collide=False),
    "balls_interaction": Balls(),
    "balls_two_layer": Balls(layers=2),
    "balls_two_layer_dense": Balls(layers=2, per_layer=8, radius=5.0),
    "single_ball": SingleBall(),
    "maze": Maze(),
    "objects_3d": Objects3D(),
}
