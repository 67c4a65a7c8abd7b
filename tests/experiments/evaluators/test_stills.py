import dataclasses
import json
import math

import numpy as np
import pytest

from experiments.evaluators.stills import StillEvaluationConfig, evaluate, score
from experiments.report import write_report
from gswm_datasets import SceneDataConfig, open_scenes
from gswm_jax import InputError, StillScene

DATA = open_scenes(SceneDataConfig("shapes_rgb1_occluded", "simulator", evaluation_images=20))
CONFIG = StillEvaluationConfig(batch_size=8)


@dataclasses.dataclass
class Oracle:
    """Looks the truth up, puts the objects in slots from back to front, and may drop some."""

    keeps: int = 4
    seeds: list = dataclasses.field(default_factory=list)

    def decompose(self, images, slots=None, seed=None):
        self.seeds.append(seed)
        known = {e["video"].tobytes(): e for e in [*DATA.episodes("test"), *DATA.four_objects()]}
        scenes = [self._scene(known[image.tobytes()], slots or 4) for image in images]
        return StillScene(**{k: np.stack([scene[k] for scene in scenes]) for k in scenes[0]})

    def _scene(self, truth, slots):
        def in_slots(values):
            padded = np.zeros((slots, *values.shape[1:]))
            padded[: len(values[: self.keeps])] = values[: self.keeps]
            return padded[::-1]

        shapes, colours = in_slots(truth["shapes"] / 255), in_slots(truth["colours"] / 255)
        present, image = in_slots(truth["present"]) > 0, truth["video"][0] / 255
        unused = dict.fromkeys(("boxes", "background", "segmentation", "loss"), 0)
        return unused | {
            "images": image,
            "picture": image,
            "presence": present,
            "present": present,
            "shapes": shapes,
            "colours": colours,
            "layers": shapes[..., None] * colours[:, None, None],
            "owners": (shapes + present[:, None, None]).argmax(axis=0),
            "depth": np.arange(slots)[::-1],
        }


def test_the_truth_scores_perfectly_on_every_table():
    scores = evaluate(Oracle(), DATA, CONFIG)
    for table in ("", "four_k4/", "four_k10/"):
        found = {name: scores[table + name] for name in ("ami", "ari", "oca", "ooa", "layer_mse")}
        assert found == pytest.approx({"ami": 1, "ari": 1, "oca": 1, "ooa": 1, "layer_mse": 0})
        assert scores[table + "ooa_by_slot"] == 0
    assert scores["log_likelihood"] == pytest.approx(
        -48 * 48 * 3 / 2 * math.log(2 * math.pi * 0.09)
    )
    assert scores["four_k10/count_confusion"][4] == [0, 0, 0, 0, 20]
    assert scores["latents"] == "means" and "digits" not in scores
    json.dumps(scores, allow_nan=False)


def test_a_missed_object_shows_in_the_counts_and_in_the_report(tmp_path):
    threes = sum(scene["present"].all() for scene in DATA.episodes("test"))
    scores = score(Oracle(keeps=2), DATA.episodes("test"), CONFIG)
    assert scores["oca"] == 1 - threes / 20 and scores["ami"] < 0.95 and scores["layer_mse"] > 0
    assert scores["count_confusion"][2:] == [[0, 0, 20 - threes, 0], [0, 0, threes, 0]]

    nothing = {"config": {}, "history": [], "figures": [], "warnings": []}
    write_report(tmp_path / "report.html", title="", evaluation=scores, **nothing)
    row = f"<th>truly 3</th><td>0</td><td>0</td><td>{threes}</td>"
    assert row in (tmp_path / "report.html").read_text()


def test_each_sampled_run_of_each_batch_has_its_own_seed():
    model, config = Oracle(), dataclasses.replace(CONFIG, sampled_runs=2)
    scores = score(model, DATA.episodes("test"), config, limit=10)
    assert len(set(model.seeds) - {None}) == 4
    assert (scores["images"], np.sum(scores["count_confusion"])) == (10, 20)


def test_images_without_truth_get_only_the_scores_that_need_none():
    bare = [{"video": scene["video"]} for scene in DATA.episodes("test")]
    assert set(score(Oracle(), bare, CONFIG)) == {
        "images",
        "log_likelihood",
        "loss",
        "objects_per_image",
    }


def test_a_bad_setting_is_named():
    with pytest.raises(InputError, match=r"evaluation\.four_object_slots"):
        StillEvaluationConfig(four_object_slots=(4, 1000))
