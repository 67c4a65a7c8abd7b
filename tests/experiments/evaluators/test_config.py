import pytest

from experiments.evaluators import EvaluationConfig
from gswm_jax.errors import InputError


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"evaluators": ("traking",)}, "Did you mean 'tracking'"),
        ({"best_metric": "MOTA1"}, "best_metric 'MOTA1'"),
        ({"best_metric": "med_by_step"}, "best_metric 'med_by_step'"),
        ({"best_metric": "imagined_mse"}, "one of evaluation.evaluators"),
        ({"best_mode": "lowest"}, "Choose from min, max"),
        ({"discover": "all"}, "Choose from first, every"),
        ({"batch_size": 0}, "batch_size must be at least 1"),
    ],
)
def test_a_wrong_setting_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        EvaluationConfig(**fields)
