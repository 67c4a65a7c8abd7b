"""The page's plots."""

import io
import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from experiments.report.figure import data_url
from experiments.report.glossary import BASELINES, CURVES, HEADLINES, Term
from experiments.report.tables import baselines_of
from gswm_jax.visualize import Curve, plot_curves

History = Sequence[Mapping[str, Any]]

_MOST_POINTS = 300
_VALIDATION = "validation/"


class Chart(NamedTuple):
    title: str
    url: str


def error_charts(evaluation: Mapping[str, Any]) -> list[Chart]:
    """One for each curve NAME_by_step, with its baselines."""
    curves = {
        name.removesuffix("_by_step"): values
        for name, values in evaluation.items()
        if name.endswith("_by_step")
    }
    charts = []
    for name in _without_baselines(list(curves)):
        term = CURVES.get(name, Term(name, ""))
        lines = [
            Curve(label, range(1, len(values) + 1), values, baseline=index > 0)
            for index, (label, values) in enumerate(
                [("model", curves[name]), *baselines_of(name, curves)]
            )
        ]
        charts += _chart(term.title, lines, x_label="imagined step", y_label=term.meaning)
    return charts


def training_charts(history: History) -> list[Chart]:
    """The loss of each phase apart, since their scales differ, then each other term."""
    phases = _phases(history)
    charts = []
    for phase, lines in phases:
        title = f"loss: {phase}" if phase else "loss"
        charts += _chart(title, [_curve("loss", "loss", lines)], x_label="step")
    for name in _names([line for _, lines in phases for line in lines]):
        if name not in ("step", "loss") and not name.startswith(_VALIDATION):
            curves = [_curve(phase, name, lines) for phase, lines in phases]
            charts += _chart(name, [_joined(curves)], x_label="step", marks=_marks(history))
    return charts


def validation_charts(history: History, best_metric: str) -> list[Chart]:
    """The headline scores and the one that picks the best model; all, if none is known."""
    logged = [name for name in _names(history) if name.startswith(_VALIDATION)]
    keys = {name.removeprefix(_VALIDATION): name for name in logged}
    known = [name for name in HEADLINES if name in keys] or _without_baselines(list(keys))
    charts = []
    for name in dict.fromkeys([best_metric, *known] if best_metric in keys else known):
        curves = [_curve("model", keys[name], history)]
        curves += [_curve(label, key, history, True) for label, key in baselines_of(name, keys)]
        title = HEADLINES[name].title if name in HEADLINES else name
        title += " (picks the best)" if name == best_metric else ""
        charts += _chart(title, curves, x_label="step", marks=_marks(history))
    return charts


def _without_baselines(names: list[str]) -> list[str]:
    baselines = {f"{name}_{suffix}" for name in names for suffix in BASELINES}
    return [name for name in names if name not in baselines]


def _names(history: History) -> list[str]:
    numeric = (
        name for line in history for name, value in line.items() if isinstance(value, int | float)
    )
    return list(dict.fromkeys(numeric))


def _phases(history: History) -> list[tuple[str, History]]:
    training = (line for line in history if "loss" in line)
    groups = itertools.groupby(training, lambda line: str(line.get("phase", "")))
    return [(phase, list(lines)) for phase, lines in groups]


def _marks(history: History) -> list[tuple[int | float, str]]:
    """A line is logged after its steps, so a phase starts at the last line of the one before."""
    pairs = itertools.pairwise(_phases(history))
    return [(before[-1]["step"], phase) for (_, before), (phase, _) in pairs]


def _curve(label: str, name: str, history: History, baseline: bool = False) -> Curve:
    """Averages a long run in equal bins, which keeps the page small. A NaN still leaves a gap."""
    points = np.array([(line["step"], line[name]) for line in history if name in line], float)
    if len(points) > _MOST_POINTS:
        points = np.array([part.mean(0) for part in np.array_split(points, _MOST_POINTS)])
    x, y = points.reshape(-1, 2).T.tolist()
    return Curve(label, x, y, baseline)


def _joined(curves: list[Curve]) -> Curve:
    """One line with a gap between phases."""
    x = [value for curve in curves for value in (*curve.x, math.nan)]
    y = [value for curve in curves for value in (*curve.y, math.nan)]
    return Curve("", x, y)


def _chart(title: str, curves: list[Curve], **options: Any) -> list[Chart]:
    """Empty if there is nothing to draw."""
    curves = [curve for curve in curves if np.isfinite(np.array(curve.y, float)).any()]
    if not curves:
        return []
    svg = io.BytesIO()
    with warnings.catch_warnings():
        # A phase may be named in a script that the font lacks; the title above it is still text.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plot_curves(curves, **options).savefig(svg, format="svg", metadata={"Date": None})
    return [Chart(title, data_url("image/svg+xml", svg.getvalue()))]
