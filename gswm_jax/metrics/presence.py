"""Which slots hold an object."""

import numpy as np
from jaxtyping import Bool, Shaped

PRESENCE_THRESHOLD = 0.5


def is_present(presence: Shaped[np.ndarray, "*slots"]) -> Bool[np.ndarray, "*slots"]:
    """Takes probabilities or flags, so the truth can stand in for a prediction."""
    return presence > PRESENCE_THRESHOLD
