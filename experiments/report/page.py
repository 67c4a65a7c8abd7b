"""Fills the template."""

from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

import jinja2
from etils import epath

from experiments.report import charts, tables
from experiments.report.figure import Figure
from gswm_jax.errors import InputError


def write_report(
    path: epath.PathLike,
    *,
    title: str,
    config: Mapping[str, Any],
    history: Sequence[Mapping[str, Any]],
    evaluation: Mapping[str, Any],
    figures: Sequence[Figure],
    warnings: Sequence[str],
) -> None:
    """Writes a page that needs no other file, no script and no network.

    `history` holds the lines of metrics.jsonl and `evaluation` the test scores. A section with
    nothing to show is left out.
    """
    settings = dict(tables.setting_rows(config))
    best_metric = next((v for name, v in settings.items() if name.endswith("best_metric")), "")
    source = resources.files("experiments.report").joinpath("page.html").read_text("utf-8")
    template = jinja2.Template(
        source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    page = template.render(
        title=title,
        steps=max((line["step"] for line in history), default=0),
        warnings=warnings,
        headlines=tables.headlines(evaluation),
        figures=figures,
        confusions=tables.confusions(evaluation),
        chart_sections={
            "Error against time": charts.error_charts(evaluation),
            "Validation": charts.validation_charts(history, best_metric),
            "Training": charts.training_charts(history),
        },
        table_sections={
            "All test scores": tables.score_rows(evaluation),
            "Config": list(settings.items()),
        },
    )
    target = epath.Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # A file name that is not valid Unicode must not cost the run its report.
        target.write_bytes(page.encode("utf-8", "replace"))
    except OSError as error:
        raise InputError(f"{target}: cannot be written ({error.strerror})") from error
