"""The report's pictures of still images."""

import numpy as np

from experiments.evaluators.stills.config import StillEvaluationConfig
from experiments.report import Figure
from gswm_datasets import Episodes, Scenes
from gswm_jax.trained import StillModel

_SAMPLES = 4


def figures(model: StillModel, data: Scenes, config: StillEvaluationConfig) -> list[Figure]:
    """Shows the first images, unselected."""
    if not config.figure_images:
        return []

    def layers(episodes: Episodes, slots: int | None = None) -> np.ndarray:
        shown = range(min(config.figure_images, len(episodes)))
        return model.decompose([episodes[index]["video"][0] for index in shown], slots).draw()

    caption = "Each image, the model's picture of it, and each whole object from front to back."
    gallery = [Figure("Layers", layers(data.episodes("test")), caption)]
    if config.four_object_slots and (four := data.four_objects()) is not None:
        slots = max(config.four_object_slots)
        caption = f"More objects than training ever shows, with {slots} slots."
        gallery.append(Figure("Four objects", layers(four, slots), caption))
    if model.kind == "gmioo":
        drawn = model.sample(min(_SAMPLES, config.figure_images), config.seed).draw()
        gallery.append(Figure("New scenes", drawn, "Drawn from the prior, given three objects."))
    return gallery
