import subprocess
import sys

import pytest

from gswm_datasets import DataConfig, open_dataset
from gswm_jax.errors import InputError


@pytest.mark.parametrize("source", ["simulator", "tfds"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "ball_interaction"}, "Did you mean 'balls_interaction'"),
        ({"name": "MAZE"}, "Did you mean 'maze'"),
        ({"source": "simulate"}, "Did you mean 'simulator'"),
        ({"frame_size": (64, 5000)}, "from 8 to 1024"),
        ({"frame_stride": 0}, "frame_stride must be from 1 to 98"),
        ({"train_episodes": 10**9}, "train_episodes .* 100,000"),
        ({"evaluation_episodes": -1}, "evaluation_episodes"),
        ({"late_arrivals": True}, "not for maze"),
    ],
)
def test_bad_settings_get_one_line_and_write_nothing(source, options, message, tmp_path):
    config = DataConfig(**{"name": "maze", "source": source, "cache": str(tmp_path)} | options)
    with pytest.raises(InputError, match=message) as raised:
        open_dataset(config)
    assert "\n" not in str(raised.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "path"), [("video", ""), ("obj3d", ""), ("maze", "MAZE")])
def test_files_go_to_the_readers(name, path, monkeypatch):
    monkeypatch.setattr("gswm_datasets.readers.open_files", lambda config: ("files", config))
    config = DataConfig(name, path=path)
    assert open_dataset(config) == ("files", config)


def test_the_simulator_source_does_not_import_tfds():
    program = (
        "import sys, gswm_datasets as g; g.open_dataset(g.DataConfig('maze', source='simulator'));"
        "print('tensorflow_datasets' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
