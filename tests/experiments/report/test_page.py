import base64
import html.parser
import io

import av
import numpy as np
import pytest
from etils import epath
from PIL import Image

from experiments.report import Figure, write_report
from gswm_jax.errors import InputError


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.text, self.tags, self.files = [], set(), {}
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        attributes = dict(attributes)
        if "src" in attributes:
            header, content = attributes["src"].split(",")
            assert header.startswith("data:")
            name = attributes.get("alt") or attributes["aria-label"]
            self.files[name.removeprefix("Plot of ")] = base64.b64decode(content)

    def handle_data(self, data):
        if data.strip():
            self.text.append(data.strip())

    def after(self, text, count):
        return self.text[self.text.index(text) + 1 :][:count]


@pytest.fixture
def report(tmp_path):
    def write(path=tmp_path / "run" / "report.html", **parts):
        empty = {"config": {}, "history": [], "evaluation": {}, "figures": [], "warnings": []}
        write_report(epath.Path(path), **{"title": "run", **empty, **parts})
        return Page(path.read_text("utf-8"))

    return write


def test_scores_stand_beside_their_baselines(report):
    evaluation = {"mota": None, "med10": 0.25, "med10_constant_velocity": 1.7, "misses": 1200}
    evaluation |= {"med_by_step": [0.1, None], "med_wall_bounces_by_step": [0.2, 0.3]}
    page = report(evaluation=evaluation | {"psnr_by_step": [None], "ssim_by_step": []})
    value, _, *baseline = page.after("MED10", 4)
    assert (value, baseline) == ("0.2500", ["constant velocity", "1.700"])
    assert (page.after("MOTA", 1), page.after("misses", 1)) == (["undefined"], ["1,200"])
    assert list(page.files) == ["Position error (MED)"]
    assert b"with wall bounces" in page.files["Position error (MED)"]
    assert "Training" not in page.text


def test_scores_of_another_kind_of_model_still_lead_the_page(report):
    history = [{"step": 1, "validation/iou": 0.5}]
    page = report(evaluation={"iou": 0.9}, history=history)
    assert page.after("iou", 1) == ["0.9000"]
    assert page.text.index("iou") < page.text.index("Validation")
    assert list(page.files) == ["iou"]


def test_a_long_history_gives_small_charts_with_its_phases(report):
    noise = np.random.default_rng(0).random(20_000).tolist()
    history = [
        {"step": step, "phase": "find" if step < 9000 else "move", "loss": loss, "objects": loss}
        for step, loss in enumerate(noise)
    ]
    history[5]["loss"], history[6]["loss"] = None, float("nan")
    history.append({"step": 20_000, "validation/mota": 0.5, "validation/imagined_mse": 0.1})
    page = report(history=history, config={"evaluation": {"best_metric": "imagined_mse"}})
    best = "imagined_mse (picks the best)"
    assert list(page.files) == [best, "MOTA", "loss: find", "loss: move", "objects"]
    assert b"move" in page.files["objects"]
    assert max(map(len, page.files.values())) < 60_000


def test_figures_decode_to_what_was_given(report):
    clip = np.arange(0, 250, 50, dtype=np.uint8).reshape(5, 1, 1, 1) * np.ones((16, 24, 3), "u1")
    page = report(figures=[Figure("moving", clip), Figure("still", clip[2])])
    np.testing.assert_array_equal(Image.open(io.BytesIO(page.files["still"])), clip[2])
    with av.open(io.BytesIO(page.files["moving"])) as video:
        decoded = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    np.testing.assert_allclose(np.array(decoded, float), clip, atol=3)


def test_users_text_stays_text(report):
    name = '"><script>é {{ 1 }} $\\x$ 動画'
    page = report(
        title=name,
        config={"data": {"path": name, "cache": "\udcff"}, "phases": [{"name": name}]},
        history=[{"step": 1, "loss": 1, "a": 1}, {"step": 2, "loss": 1, "phase": name}],
        figures=[Figure(name, np.zeros((2, 2, 3), np.uint8), name)],
        warnings=[name],
    )
    assert "script" not in page.tags
    assert page.after("data.path", 1) == page.after("phases.0.name", 1) == [name]
    assert page.after("Warning.", 1) == [name]
    assert {name, f"loss: {name}"} < set(page.files)


def test_an_unwritable_path_gets_one_line(report, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        report(tmp_path / "file" / "report.html")
