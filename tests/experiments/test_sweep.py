import json
import signal

import numpy as np
import pytest

from experiments.configs import get_config
from experiments.devices import only_device
from experiments.published import PUBLISHED
from experiments.summary import as_table, summarise
from experiments.sweep import sweep
from gswm_jax import InputError
from tests.experiments import runs


def start(workdir, *flags, seeds=2):
    flags = f"--configs={runs.TOY}", f"--seeds={seeds}", f"--workdir={workdir}", *flags
    return runs.Process("experiments.sweep", *flags, devices=2)


def test_a_stopped_sweep_goes_on_and_a_finished_one_trains_nothing(unbroken, tmp_path, capsys):
    folders = [tmp_path / f"toy/seed_{seed}" for seed in range(2)]
    with start(tmp_path, runs.ENDLESS) as process:
        process.wait_for(lambda: all(map(runs.saved_steps, folders)))  # so both run at once
        process.send_signal(signal.SIGTERM)
        assert process.finish(130).count("Saved step") == 2
    steps = f"--config.train.steps={max(runs.saved_steps(f)[-1] for f in folders) + 10}"
    with start(tmp_path, steps) as process:
        output = process.finish()
    assert all("Resuming from step" in (folder / "log.txt").read_text() for folder in folders)
    assert output.endswith((tmp_path / "summary.md").read_text())
    assert runs.losses(folders[0])[3] == runs.losses(unbroken)[3] != runs.losses(folders[1])[3]

    summary = json.loads((tmp_path / "summary.json").read_text())
    pooled = summary["configs"]["toy"]
    assert (pooled["succeeded"], pooled["scores"]["devices"]["seeds"]) == (2, [1, 1])
    assert pooled["scores"]["error"]["seeds"] == [runs.evaluation(f)["error"] for f in folders]
    assert sweep([runs.TOY], 2, tmp_path, [steps]) == summary
    assert not capsys.readouterr().out


def test_a_run_that_fails_is_reported_and_counted(tmp_path):
    with start(tmp_path, "--config.train.init_from=missing.safetensors", seeds=1) as process:
        output = process.finish(1)
    assert "toy, seed 0: ended with code 1: error: missing.safetensors: no such file" in output
    assert "0/1 (0%)" in (tmp_path / "summary.md").read_text()


@pytest.mark.parametrize(
    ("names", "seeds", "overrides", "message"),
    [
        (["smoke", "smok"], 1, [], "Did you mean 'smoke'"),
        (["smoke", "smoke"], 1, [], "two called 'smoke'"),
        (["smoke"], 0, [], "--seeds must be"),
        (["smoke"], 1, ["--config.train.stepz=1"], "Did you mean 'train.steps'"),
        (["smoke"], 1, ["--config.seed=1"], "sets the seed itself"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(tmp_path, names, seeds, overrides, message):
    with pytest.raises(InputError, match=message):
        sweep(names, seeds, tmp_path / "new", overrides)
    assert not (tmp_path / "new").exists()


def test_the_table_counts_every_finished_run_beside_the_published_figure():
    motas = [0.99, 0.97, 0.4, 0.95]
    seeds = [{"mota_release": mota, "med_by_step": [1, 2]} for mota in motas]
    seeds[3]["warnings"] = ["All slots are full."]
    summary = summarise({"balls_occlusion": [*seeds, None]})
    pooled = summary["configs"]["balls_occlusion"]["scores"]["mota_release"]
    assert (pooled["mean"], pooled["spread"]) == pytest.approx(
        (np.mean(motas), np.std(motas, ddof=1))
    )
    cells = [cell.strip() for cell in as_table(summary).splitlines()[2].split("|")[1:-1]]
    assert cells == [
        *("balls_occlusion", "4/5", "2/5 (40%)", "mota_release"),
        *("0.8275", "0.2855", "0.9919 ± 0.0013 (G-SWM table 8)"),
    ]


def test_each_published_figure_belongs_to_a_config():
    assert all(get_config(name).name == name for name in PUBLISHED)
    figures = PUBLISHED["gmioo:shapes_rgb1_occluded"]
    assert {score: figure.mean for score, figure in figures.items()} == pytest.approx(
        {"ami": 0.987, "layer_mse": 1.4e-3, "oca": 0.902, "ooa": 0.97}
    )


def test_a_run_gets_one_of_the_devices_that_the_sweep_may_use():
    assert only_device("gpu", 1, {}) == {"CUDA_VISIBLE_DEVICES": "1"}
    assert only_device("gpu", 1, {"CUDA_VISIBLE_DEVICES": "4, 6"}) == {"CUDA_VISIBLE_DEVICES": "6"}
    assert only_device("tpu", 2, {})["TPU_VISIBLE_CHIPS"] == "2"
