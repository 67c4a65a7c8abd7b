"""A predictor and episodes in, named numbers and figures out."""

from experiments.evaluators.config import EvaluationConfig
from experiments.evaluators.gallery import figures
from experiments.evaluators.predictor import Predictor
from experiments.evaluators.scoring import evaluate, validate

__all__ = ["EvaluationConfig", "Predictor", "evaluate", "figures", "validate"]
