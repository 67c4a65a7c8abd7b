"""Line plots. Each is a figure of its own, so pyplot's state is never touched."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

_LINE_COLOURS = ("#4361ee", "#f3722c", "#2a9d8f", "#b5179e", "#c99700", "#0096c7")
_BASELINE_DASHES = ((4, 2), (1, 1.5), (6, 2, 1, 2))
_MUTED, _GRID = "#6b7280", "#e5e7eb"


@dataclasses.dataclass(frozen=True)
class Curve:
    """None or NaN in `y` leaves a gap. A baseline is drawn dashed and gray."""

    label: str
    x: Sequence[int | float]
    y: Sequence[int | float | None]
    baseline: bool = False


def plot_curves(
    curves: Sequence[Curve],
    *,
    x_label: str = "",
    y_label: str = "",
    marks: Sequence[tuple[int | float, str]] = (),
    size: tuple[float, float] = (4.2, 2.8),
) -> Any:
    """Returns a `matplotlib.figure.Figure`; each of `marks` is a named vertical line."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=size)
    # Fixed margins: a layout engine would draw each figure twice.
    axes = figure.add_axes((0.15, 0.16, 0.8, 0.78))
    lines = []
    drawn = {False: 0, True: 0}
    for curve in curves:
        order = drawn[curve.baseline]
        drawn[curve.baseline] += 1
        style: dict[str, Any] = {"color": _LINE_COLOURS[order % len(_LINE_COLOURS)], "zorder": 3}
        if curve.baseline:
            style = {"color": _MUTED, "dashes": _BASELINE_DASHES[order % len(_BASELINE_DASHES)]}
        y = np.array(curve.y, float)
        marker = "o" if np.isfinite(y).sum() <= (1 if curve.baseline else 20) else ""
        lines += axes.plot(curve.x, y, linewidth=1.6, marker=marker, markersize=3, **style)

    if (top := _useful_top(curves)) < axes.get_ylim()[1]:
        axes.set_ylim(-0.04 * top, top)

    small: dict[str, Any] = {"color": _MUTED, "fontsize": 9, "parse_math": False}
    for x, name in marks:
        axes.axvline(x, color=_MUTED, linewidth=0.8, alpha=0.6)
        beside_line: dict[str, Any] = {"xytext": (3, -2), "textcoords": "offset points"}
        axes.annotate(
            name, (x, 1), xycoords=("data", "axes fraction"), va="top", **beside_line, **small
        ).set_rotation(90)
    axes.set_xlabel(x_label, **small)
    axes.set_ylabel(y_label, **small)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.ticklabel_format(useOffset=False)
    axes.ticklabel_format(axis="y", scilimits=(-3, 4))
    axes.yaxis.get_offset_text().set(color=_MUTED, fontsize=8)
    axes.tick_params(length=0, labelsize=9, labelcolor=_MUTED)
    axes.grid(axis="y", color=_GRID)
    axes.spines[:].set_visible(False)
    if len(curves) > 1:
        labels = [curve.label for curve in curves]
        legend = axes.legend(lines, labels, fontsize=9, edgecolor="none")
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def _useful_top(curves: Sequence[Curve]) -> float:
    """Lets a runaway baseline leave the plot, so long as the lowest one stays in it."""
    values = [np.array(curve.y, float) for curve in curves]
    if sum(curve.baseline for curve in curves) < 2 or any((y < 0).any() for y in values):
        return math.inf
    peaks = np.array([np.nanmax(y, initial=0) for y in values])
    baseline = np.array([curve.baseline for curve in curves])
    return 2.5 * float(peaks[~baseline].max(initial=peaks[baseline].min())) or math.inf
