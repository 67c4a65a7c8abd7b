"""The page's numbers and settings, as text."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from experiments.report.glossary import BASELINES, HEADLINES, Term

_UNKNOWN_HEADLINES = 4


class Headline(NamedTuple):
    term: Term
    value: str
    baselines: list[tuple[str, str]]


def headlines(evaluation: Mapping[str, Any]) -> list[Headline]:
    """The scores that the glossary knows, or else the first few."""
    terms = {name: term for name, term in HEADLINES.items() if name in evaluation} or {
        name: Term(name, "") for name, _ in score_rows(evaluation)[:_UNKNOWN_HEADLINES]
    }
    return [
        Headline(
            term,
            format_score(evaluation[name]),
            [(label, format_score(value)) for label, value in baselines_of(name, evaluation)],
        )
        for name, term in terms.items()
    ]


def baselines_of(name: str, scores: Mapping[str, Any]) -> list[tuple[str, Any]]:
    candidates = ((label, scores.get(f"{name}_{suffix}")) for suffix, label in BASELINES.items())
    return [(label, score) for label, score in candidates if score not in (None, [])]


def score_rows(evaluation: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, format_score(score))
        for name, score in evaluation.items()
        if not isinstance(score, list)
    ]


def confusions(evaluation: Mapping[str, Any]) -> dict[str, list[tuple[int, list[int]]]]:
    """Each matrix NAME_confusion, as its numbered rows that are not empty."""
    return {
        name: [(index, row) for index, row in enumerate(matrix) if any(row)]
        for name, matrix in evaluation.items()
        if name.endswith("_confusion")
    }


def format_score(score: Any) -> str:
    if score is None or (isinstance(score, float) and not math.isfinite(score)):
        return "undefined"
    if isinstance(score, float):
        return f"{score:,.0f}" if abs(score) >= 1000 else f"{score:#.4g}"
    return f"{score:,}" if isinstance(score, int) else str(score)


def setting_rows(config: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Flattens to the dotted names that flags use."""
    for key, value in config.items():
        if isinstance(value, list | tuple) and any(isinstance(item, Mapping) for item in value):
            value = dict(enumerate(value))
        if isinstance(value, Mapping):
            yield from setting_rows(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", '""' if value == "" else str(value)
