"""Pools the seeds of a sweep, and sets them beside the published figures."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from experiments.published import PUBLISHED
from experiments.report.glossary import HEADLINES
from experiments.report.tables import format_score
from experiments.training.task import Scores

FORMAT_VERSION = 1
_NEAR_PUBLISHED = 0.9
_HEADER = ("Config", "Finished", "Succeeded", "Score", "Mean", "Spread", "Published")


def summarise(runs: Mapping[str, Sequence[Scores | None]]) -> dict[str, Any]:
    """Takes each config's test scores by seed, with None for a run that did not finish."""
    configs = {name: _pool(name, seeds) for name, seeds in runs.items()}
    return {"format_version": FORMAT_VERSION, "configs": configs}


def _pool(name: str, seeds: Sequence[Scores | None]) -> dict[str, Any]:
    """Runs that failed to learn count in the means too."""
    finished = [scores for scores in seeds if scores is not None]
    pooled = {}
    for score in dict.fromkeys(score for scores in finished for score in scores):
        by_seed = [(scores or {}).get(score) for scores in seeds]
        if values := [value for value in by_seed if isinstance(value, int | float)]:
            spread = statistics.stdev(values) if len(values) > 1 else None
            pooled[score] = {"mean": statistics.fmean(values), "spread": spread, "seeds": by_seed}
    return {
        "runs": len(seeds),
        "finished": len(finished),
        "succeeded": sum(_succeeded(name, scores) for scores in finished),
        "scores": pooled,
        "published": {score: f._asdict() for score, f in PUBLISHED.get(name, {}).items()},
    }


def _succeeded(name: str, scores: Scores) -> bool:
    if scores.get("warnings"):
        return False
    if name not in PUBLISHED:
        return True
    score, published = next(iter(PUBLISHED[name].items()))
    return (scores.get(score) or 0) >= _NEAR_PUBLISHED * published.mean


def as_table(summary: Mapping[str, Any]) -> str:
    """Markdown. It shows the published scores, or else the report's headlines, or else all."""
    rows = [_HEADER]
    for name, config in summary["configs"].items():
        scores, published, runs = config["scores"], config["published"], config["runs"]
        succeeded = f"{config['succeeded']}/{runs} ({config['succeeded'] / runs:.0%})"
        lead = name.replace("|", r"\|"), f"{config['finished']}/{runs}", succeeded
        for score in published or [s for s in HEADLINES if s in scores] or scores or [""]:
            mean, spread = (_number(scores.get(score, {}).get(key)) for key in ("mean", "spread"))
            rows.append((*lead, score, mean, spread, _cited(published.get(score))))
            lead = "", "", ""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [map(str.ljust, row, widths) for row in rows]
    lines.insert(1, map("-".__mul__, widths))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _number(value: float | None) -> str:
    return "" if value is None else format_score(value)


def _cited(figure: Mapping[str, Any] | None) -> str:
    if figure is None:
        return ""
    spread = f" ± {figure['spread']:g}" if figure["spread"] else ""
    return f"{figure['mean']:g}{spread} ({figure['source']})"
