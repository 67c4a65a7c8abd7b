import pytest

from experiments.evaluators import EvaluationConfig
from gswm_jax.errors import InputError


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"evaluators": ("traking",)}, "did you mean 'tracking'"),
        ({"best_metric": "MOTA1"}, "best_metric cannot be 'MOTA1'"),
        ({"best_metric": "med_by_step"}, "best_metric cannot be"),
        ({"best_metric": "imagined_mse"}, "choices: mota"),
        ({"best_mode": "lowest"}, "choices: min, max"),
        ({"discover": "all"}, "choices: first, every"),
        ({"batch_size": 0}, "batch_size must be at least 1"),
    ],
)
def test_a_wrong_setting_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        EvaluationConfig(**fields)
