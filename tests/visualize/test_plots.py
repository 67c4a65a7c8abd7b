import io
import subprocess
import sys

import numpy as np

from gswm_jax.visualize import Curve, plot_curves


def test_gaps_baselines_and_names_that_look_like_formulas():
    curves = [Curve("_$\\bad$", [1, 2, 3], [1.0, None, 3.0]), Curve("b", [1], [2.0], baseline=True)]
    figure = plot_curves(curves, marks=[(2.0, "$\\worse$")])
    figure.savefig(io.BytesIO(), format="png")
    (axes,) = figure.axes
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), [1, np.nan, 3])
    assert [line.is_dashed() for line in axes.lines[:2]] == [False, True]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["_$\\bad$", "b"]


def test_only_a_runaway_baseline_is_cut_off():
    def top(model):
        baselines = [Curve("", [0, 1], [0, peak], baseline=True) for peak in (1, 50)]
        return plot_curves([Curve("", [0, 1], [0, model]), *baselines]).axes[0].get_ylim()[1]

    assert 1 < top(0.5) < 5
    assert top(60) > 60


def test_matplotlib_loads_only_for_a_plot_and_pyplot_never():
    script = (
        "import sys, gswm_jax.visualize as v; print('matplotlib' in sys.modules);"
        "v.plot_curves([]); print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"False"] * 2
