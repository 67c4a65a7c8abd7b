"""Divides users' clips into train, validation and test, so that no frame is in two of them.

The division depends on the clips' names and lengths alone: no other setting can move a frame that
was trained on into the test split.
"""

import hashlib
import itertools
import math
import os
from collections.abc import Sequence

from gswm_datasets.dataset import Split
from gswm_datasets.readers.frame_cache import Span

SHORTEST_EPISODE, GOOD_EPISODE, LONGEST_EPISODE = 8, 20, 100
TRAINING_WINDOW = 12
FEWEST_FRAMES = TRAINING_WINDOW + 2 * SHORTEST_EPISODE
HELD_OUT_SHARE = 0.1  # for each of validation and test
ENOUGH_EPISODES = 200

Division = dict[Split, list[Span]]


def shuffling_key(name: str) -> bytes:
    """An order that looks random, and that no version or seed changes."""
    return hashlib.sha256(os.fsencode(name)).digest()


def divide(names: Sequence[str], lengths: Sequence[int]) -> Division | None:
    """Each split's spans, or None if the clips are too few or too short."""
    # Shuffled by name, so that the held-out clips are not all from the last day of recording.
    order = sorted(range(len(names)), key=lambda i: shuffling_key(names[i]))
    # Whole clips test best, since the end of a training clip shows the same scene.
    for shortest, whole in itertools.product((GOOD_EPISODE, SHORTEST_EPISODE), (True, False)):
        if division := _hold_out(lengths, order, shortest, whole):
            return division
    return None


def as_episodes(spans: Sequence[Span]) -> list[Span]:
    """Cuts each span into equal episodes of at most `LONGEST_EPISODE` frames."""
    episodes = []
    for clip, start, length in spans:
        count = math.ceil(length / LONGEST_EPISODE)
        edges = [start + length * part // count for part in range(count + 1)]
        episodes += [Span(clip, first, end - first) for first, end in itertools.pairwise(edges)]
    return episodes


def _hold_out(
    lengths: Sequence[int], order: Sequence[int], shortest: int, whole: bool
) -> Division | None:
    """Takes whole clips, or the ends of clips, of at least `shortest` frames."""
    total = sum(lengths)
    wanted = min(HELD_OUT_SHARE * total, ENOUGH_EPISODES * LONGEST_EPISODE)
    longest = max(order, key=lengths.__getitem__)
    kept = list(lengths)
    held: Division = {"test": [], "validation": []}
    frames = dict.fromkeys(held, 0)

    def is_full(split: Split) -> bool:
        return frames[split] >= wanted or len(held[split]) >= ENOUGH_EPISODES

    for clip in order:
        reserved = min(TRAINING_WINDOW, lengths[clip]) if clip == longest else 0
        end = max(shortest, math.ceil(wanted * lengths[clip] / total))
        size = lengths[clip] if whole else end
        for split in sorted(held, key=frames.__getitem__):
            fits = shortest <= size <= kept[clip] - reserved
            if fits and not is_full(split) and not (whole and size > 2 * wanted):
                kept[clip] -= size
                frames[split] += size
                held[split].append(Span(clip, kept[clip], size))

    if not all(held.values()):
        return None
    is_last_resort = shortest == SHORTEST_EPISODE and not whole
    is_balanced = sum(kept) >= 0.6 * total and all(
        is_full(split) or frames[split] >= wanted / 2 for split in held
    )
    if not (is_balanced or is_last_resort):
        return None
    return {"train": [Span(clip, 0, length) for clip, length in enumerate(kept) if length], **held}
