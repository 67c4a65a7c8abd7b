"""A model that takes images apart and a dataset in, the paper's scores and figures out."""

from experiments.evaluators.stills.config import StillEvaluationConfig
from experiments.evaluators.stills.gallery import figures
from experiments.evaluators.stills.scoring import evaluate, score, validate

__all__ = ["StillEvaluationConfig", "evaluate", "figures", "score", "validate"]
