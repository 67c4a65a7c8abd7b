#!/bin/sh
# Checks a GPU or TPU: parity, speed, bfloat16, then short training runs. None of it needs TFDS.
# usage: benchmarks/accelerator.sh [OUTPUT_FOLDER]
set -eu
out=${1:-runs/accelerator}
python=${PYTHON:-python}

# Left empty, these keep the tests from choosing the CPU and unoptimised code.
JAX_PLATFORMS= XLA_FLAGS= $python -m pytest --quiet tests/models/gswm/test_recordings.py
$python -m benchmarks.gswm --frames=10
$python -m benchmarks.gswm --frames=10 --work=train --dtype=bfloat16
$python -m experiments.main --config=quickstart --workdir="$out/quickstart"
$python -m experiments.main --config=balls_interaction --workdir="$out/paper" \
    --config.data.source=simulator --config.train.steps_per_call=10 --config.train.steps=2000
