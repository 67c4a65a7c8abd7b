"""One self-contained page about a run. It knows no model: only named numbers and pictures."""

from experiments.report.figure import Figure
from experiments.report.page import write_report

__all__ = ["Figure", "write_report"]
