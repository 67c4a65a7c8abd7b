import pytest

import experiments
from experiments.tasks.collapse import collapse_warnings

EMPTY = {"objects_per_frame": 0.01, "full_slots_share": 0.0}
FULL = {"objects_per_frame": 5.0, "full_slots_share": 0.99}


@pytest.mark.parametrize(
    ("name", "scores", "words"),
    [
        ("video", EMPTY, ["background explains everything", "data.object_size", "model.sigma"]),
        ("video", FULL, ["All slots are full", "data.max_objects", "data.object_size"]),
        ("maze", EMPTY, ["background explains everything", "model.size_prior"]),
        ("quickstart", FULL, ["All slots are full", "model.slots"]),
    ],
)
def test_a_collapse_names_the_settings_to_change(name, scores, words):
    (warning,) = collapse_warnings(scores, experiments.get_config(name), judge_slots=True)
    assert [word for word in words if word not in warning] == []


def test_a_healthy_run_is_left_alone():
    config = experiments.get_config("video")
    assert not collapse_warnings({"objects_per_frame": 3, "full_slots_share": 0.2}, config, True)
    assert not collapse_warnings(FULL, config, judge_slots=False)
