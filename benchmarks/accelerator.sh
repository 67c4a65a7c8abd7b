#!/bin/sh
# Checks a GPU or TPU in under 10 minutes: parity, speed, bfloat16 and short training runs.
# None of it needs TFDS. usage: benchmarks/accelerator.sh [OUTPUT_FOLDER]
set -u
out=${1:-runs/accelerator}
python=${PYTHON:-python}
simulator=--config.data.source=simulator
failed=0
mkdir -p "$out"

# Each part has a limit in seconds, and the limits add up to 570. Compilations are cached, so a
# part that runs out of time gets further the next time.
part() {
    name=$1 limit=$2
    shift 2
    timeout --kill-after=3 "$limit" "$@" >"$out/$name.txt" 2>&1
    status=$?
    [ $status = 0 ] || failed=1
    echo "== $name: exit $status"
    tail -n 15 "$out/$name.txt"
}

# Left empty, these keep the tests from choosing the CPU and unoptimised code.
part parity 120 env JAX_PLATFORMS= XLA_FLAGS= "$python" -m pytest --quiet \
    tests/models/gswm/test_recordings.py -k balls_interaction
part gswm 130 "$python" -m benchmarks.gswm $simulator --frames=10
part stills 60 "$python" -m benchmarks.stills
part bfloat16 80 "$python" -m benchmarks.gswm $simulator --frames=10 --work=train \
    --config.model.dtype=bfloat16
part training 180 "$python" -m experiments.main --config=balls_interaction $simulator \
    --workdir="$out/paper" --config.train.steps_per_call=10 --config.train.steps=1000
exit $failed
