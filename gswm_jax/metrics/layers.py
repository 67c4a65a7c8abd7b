"""How well one still image was taken apart into layers. Pictures are floats from 0 to 1."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Integer

LIKELIHOOD_SIGMA = 0.3

Alphas = Float[np.ndarray, "object height width"]
Colours = Float[np.ndarray, "object channel"]


def sole_owners(shapes: Alphas) -> Integer[np.ndarray, "height width"]:
    """Object + 1 where exactly one whole shape is over half opaque, and 0 elsewhere."""
    covered = shapes > 0.5
    return np.where(covered.sum(axis=0) == 1, covered.argmax(axis=0) + 1, 0)


def log_likelihood(
    picture: Float[np.ndarray, "height width channel"],
    image: Float[np.ndarray, "height width channel"],
) -> float:
    """Of the image, under a Gaussian around the picture."""
    distance = np.square(picture - image).sum(dtype=np.float64) / LIKELIHOOD_SIGMA**2
    return float(-(distance + image.size * math.log(2 * math.pi * LIKELIHOOD_SIGMA**2)) / 2)


class LayerMatch(NamedTuple):
    mse: float  # the mean over matched pairs
    slots: Integer[np.ndarray, " object"]  # each true object's, or -1 if it has none

    def in_order(self, depth: Integer[np.ndarray, " slot"]) -> np.ndarray:
        """[object, object]: whether the first one's slot lies in front of the second's."""
        matched, depth = self.slots >= 0, depth[self.slots]
        return (depth[:, None] < depth) & matched[:, None] & matched


def match_layers(
    layers: Float[np.ndarray, "slot height width channel"],
    shapes: Alphas,
    colours: Colours,
    background: Float[np.ndarray, " channel"],
) -> LayerMatch:
    """Pairs slots with true objects, each alone over the background, by least squared error.

    The truth gains one empty layer, as in GMIOO's release, so a spare slot should be empty.
    """
    from scipy.optimize import linear_sum_assignment

    added = shapes[..., None] * (colours - background)[:, None, None]
    truth = background + np.concatenate([added, np.zeros_like(added[:1])])
    errors = np.square(truth[:, None] - layers).reshape(len(truth), len(layers), -1).mean(axis=2)
    objects, chosen = linear_sum_assignment(errors)
    slots = np.full(len(truth), -1)
    slots[objects] = chosen
    return LayerMatch(float(errors[objects, chosen].mean()), slots[:-1])


def order_weights(shapes: Alphas, colours: Colours) -> Float[np.ndarray, "object object"]:
    """How much the order of each pair shows, for objects listed from front to back.

    OOA is the share of the weight, over all images, that `LayerMatch.in_order` gets right.
    """
    flat = shapes.reshape(len(shapes), -1)
    return np.triu(flat @ flat.T * np.square(colours[:, None] - colours).sum(axis=2), 1)


def count_confusion(
    counts: Integer[np.ndarray, " image"], true_counts: Integer[np.ndarray, " image"]
) -> Integer[np.ndarray, "count count"]:
    """Images by true count, then found count. OCA is the diagonal's share."""
    size = int(max(counts.max(), true_counts.max())) + 1
    return np.bincount(true_counts * size + counts, minlength=size**2).reshape(size, size)
