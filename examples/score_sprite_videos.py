"""Scores a model's tracks on the held-out videos that make_sprite_videos.py wrote.

python examples/score_sprite_videos.py MODEL OUT
"""

import argparse
from pathlib import Path

import numpy as np

import gswm_jax
from gswm_jax import metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("out", type=Path, metavar="OUT")
    arguments = parser.parse_args()
    model, truth = gswm_jax.load(arguments.model), np.load(arguments.out / "truth.npz")
    errors = metrics.TrackingErrors()
    for index, name in enumerate(truth["names"]):
        tracks = model.track(arguments.out / "held_out" / name)
        true = (truth[key][index, :: model.frame_stride] for key in ("boxes", "present", "ids"))
        errors += metrics.tracking_errors(tracks.boxes, tracks.presence, tracks.ids, *true)
    print(f"MOTA {errors.mota:.4f} from {errors}")


if __name__ == "__main__":
    main()
