"""A few numbers for each image, and the scores that pool them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gswm_datasets import Episode
from gswm_jax import metrics
from gswm_jax.errors import InputError
from gswm_jax.trained import StillScene

Measures = dict[str, float]

_MEANS = ("ami", "ari", "layer_mse", "log_likelihood", "loss", "objects_per_image")


def measure(scene: StillScene, truth: Episode) -> Measures:
    """Of one image. Without true layers, only what needs none."""
    measures = {
        "log_likelihood": metrics.log_likelihood(scene.picture, scene.images),
        "loss": float(scene.loss),
        "objects_per_image": float(scene.present.sum()),
    }
    if "shapes" not in truth:
        return measures
    if (shape := truth["video"].shape[1:]) != scene.picture.shape:
        raise InputError(
            f"The model draws images of shape {scene.picture.shape} and the data's are {shape},"
            " so its layers cannot be scored on them."
        )
    shapes, colours, background = (
        truth[name] / np.float32(255) for name in ("shapes", "colours", "background")
    )
    owners = metrics.sole_owners(shapes)
    match = metrics.match_layers(scene.layers, shapes, colours, background)
    weights = metrics.order_weights(shapes, colours)
    return measures | {
        "ami": metrics.foreground_ami(scene.owners, owners),
        "ari": metrics.foreground_ari(scene.owners, owners),
        "layer_mse": match.mse,
        "true_objects": float(truth["present"].sum()),
        "order_weight": float(weights.sum()),
        "ooa": float(weights[match.in_order(scene.depth)].sum()),
        "ooa_by_slot": float(weights[match.in_order(np.arange(len(scene.depth)))].sum()),
    }


def pool(images: Sequence[Measures]) -> dict[str, Any]:
    """Safe for JSON: None is what is undefined, such as the order of objects that never overlap."""
    columns = {name: np.array([image[name] for image in images]) for name in images[0]}
    scores = {name: _mean(name, columns[name]) for name in _MEANS if name in columns}
    tables = {}
    if "true_objects" in columns:
        counts = (columns[name].astype(int) for name in ("objects_per_image", "true_objects"))
        confusion = metrics.count_confusion(*counts)
        tables["count_confusion"] = confusion.tolist()
        scores["oca"] = metrics.ratio(confusion.trace(), len(images))
        for name in ("ooa", "ooa_by_slot"):
            scores[name] = metrics.ratio(columns[name].sum(), columns["order_weight"].sum())
    return {name: x if math.isfinite(x) else None for name, x in scores.items()} | tables


def _mean(name: str, values: np.ndarray) -> float:
    """Grouping is undefined in an image whose objects hide one another exactly."""
    counted = values[~np.isnan(values)] if name in ("ami", "ari") else values
    return metrics.ratio(counted.sum(), len(counted))
