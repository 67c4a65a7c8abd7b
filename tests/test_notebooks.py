"""Runs each notebook's cells in this process, at a small size."""

import ast
import importlib.metadata
import json
import re
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from gswm_jax import StillScene, Tracks

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(path):
    return [cell for cell in json.loads(path.read_text())["cells"] if cell["cell_type"] == "code"]


def run(name, **parameters):
    """Returns the notebook's names, and the values that its cells showed.

    The parameters replace those of the cell tagged "parameters", as in papermill.
    """
    (path,) = (path for path in NOTEBOOKS if path.stem == name)
    names, shown = {"__name__": "__main__"}, []
    for number, cell in enumerate(code_cells(path)):
        place, module = f"{path.name}, cell {number}", ast.parse("".join(cell["source"]))
        last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
        exec(compile(module, place, "exec"), names)
        if last and (value := eval(compile(ast.Expression(last.value), place, "eval"), names)):
            shown.append(value)
            for method in {"_repr_html_", "_repr_png_"} & set(dir(value)):
                getattr(value, method)()
        if "parameters" in cell["metadata"].get("tags", ()):
            assert parameters.keys() <= names.keys()
            names |= parameters
    return names, shown


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_track_imagine_edit():
    names, shown = run("track_imagine_edit", STEPS=10)
    assert sum(isinstance(value, Tracks) for value in shown) >= 5
    assert names["tracks"].present[-1].sum() == 3
    assert names["without"].present[-1].sum() == 2
    assert names["doubled"].present[-1].sum() == 4
    assert np.ptp(names["walks"].boxes[:, -1][:, names["walks"].present[0, -1]], axis=0).max() > 5
    assert Path("tracks.csv").read_text()


def test_take_scenes_apart():
    names, shown = run("take_scenes_apart")
    assert sum(isinstance(value, StillScene) for value in shown) == 3
    assert names["crowded"].present.shape == (6, 10)
    assert len(Path("objects.csv").read_text().splitlines()) == 1 + names["scenes"].present.sum()


def test_train_on_your_video_goes_on_from_its_folder():
    settings = {
        "train.batch_size": 2,
        "evaluation.batch_size": 1,
        "evaluation.figure_episodes": 0,
        "evaluation.tracked_frames": 8,
    }
    for steps in (2, 4):
        names, shown = run("train_on_your_video", SAMPLE_CLIPS=3, STEPS=steps, SETTINGS=settings)
    lines = map(json.loads, (names["workdir"] / "metrics.jsonl").read_text().splitlines())
    assert [line["step"] for line in lines if "loss" in line] == [2, 4]
    assert isinstance(shown[-1], Tracks)


@each_notebook
def test_no_outputs_are_stored(path):
    assert not any(cell["outputs"] or cell["execution_count"] for cell in code_cells(path))


@each_notebook
def test_the_first_cell_installs_from_one_url_and_keeps_jax(path):
    source = "".join(code_cells(path)[0]["source"])

    def install_from(url):
        exec(re.sub("(?m)^REPOSITORY = .*", f"REPOSITORY = {url!r}", source), {})

    with (
        mock.patch("importlib.util.find_spec", return_value=None),
        mock.patch("subprocess.run") as pip,
    ):
        pip.return_value.returncode = 0
        install_from("URL")
        with pytest.raises(ValueError, match="REPOSITORY"):
            install_from("")
    kept = {f"{name}=={importlib.metadata.version(name)}" for name in ("jax", "jaxlib")}
    assert {"git+URL", *kept} <= set(pip.call_args.args[0])
