"""The two ways in which this family of models fails to learn, and what to change."""

from ml_collections import ConfigDict

from experiments.training.task import Scores

_FEWEST_OBJECTS = 0.1  # a frame, on average
_MOST_FULL_FRAMES = 0.9


def collapse_warnings(scores: Scores, config: ConfigDict, judge_slots: bool) -> list[str]:
    """Reads label-free scores. Names the settings in users' terms where the config has them."""
    plain = "object_size" in config.data
    size = "data.object_size" if plain else "model.size_prior"
    if (scores.get("objects_per_frame") or 0) < _FEWEST_OBJECTS:
        cause = "the background explains everything" if config.model.background else "none pays off"
        return [
            f"No objects are found: {cause}. Check that {size} matches the objects, or lower "
            "model.sigma.start and model.sigma.end so that faint ones count."
        ]
    if judge_slots and (scores.get("full_slots_share") or 0) > _MOST_FULL_FRAMES:
        slots = "data.max_objects" if plain else "model.slots"
        return [
            f"All slots are full. If there really are so many objects, raise {slots}. If objects "
            f"are split in parts, raise {size}. If the slots hold background, raise "
            "model.sigma.start and model.sigma.end."
        ]
    return []
