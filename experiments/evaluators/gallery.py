"""The report's animations."""

import dataclasses

import numpy as np

from experiments.evaluators.config import EvaluationConfig
from experiments.evaluators.evaluator import Run, Trial
from experiments.evaluators.predictor import Predictor
from experiments.evaluators.trials import run_trials
from experiments.report import Figure
from gswm_datasets.dataset import Episode, Episodes
from gswm_jax import metrics, visualize

_SMALL_PANEL_SIDE = 128


def figures(model: Predictor, episodes: Episodes, config: EvaluationConfig) -> list[Figure]:
    """Shows the first episodes, unselected. One too short to imagine from is only tracked."""
    shown = [episodes[index] for index in range(min(config.figure_episodes, len(episodes)))]
    short = dataclasses.replace(
        config,
        tracked_frames=min(config.tracked_frames, config.figure_steps),
        imagined_steps=min(config.imagined_steps, config.figure_steps),
        sampled_steps=min(config.sampled_steps, config.figure_steps),
    )

    def trials(run: Run) -> list[Trial]:
        return run_trials(run, model, shown, short, batch_size=len(shown), seed=config.seed)

    gallery = []
    if tracked := trials("tracked"):
        gallery.append(_tracking(tracked))
    if imagined := trials("imagined"):
        gallery.append(_imagination(imagined))
    if sampled := trials("sampled"):
        gallery.append(_futures(sampled))
    if tracked:
        gallery.append(_layers(tracked[0]))
    return gallery


def _tracking(trials: list[Trial]) -> Figure:
    panels = []
    for trial in trials:
        objects = metrics.label_by_id(trial.predicted("segmentation"), trial.predicted("ids"))
        panels += [
            _truth(trial.truth),
            _with_predicted_boxes(trial.truth["video"], trial),
            visualize.enlarge(trial.predicted("frames")),
            visualize.draw_segmentation(objects),
        ]
    labels = ["truth", "tracked", "reconstructed", "segmented"]
    return Figure(
        "Tracking",
        visualize.side_by_side(panels, labels, columns=len(labels)),
        "The model sees every frame. A box keeps its colour and number while it keeps its id.",
    )


def _imagination(trials: list[Trial]) -> Figure:
    def panels(trial: Trial) -> list[np.ndarray]:
        return [_truth(trial.truth), _with_predicted_boxes(trial.predicted("frames"), trial)]

    lead_in = [visualize.enlarge(trial.observed["video"]) for trial in trials for _ in range(2)]
    future = [panel for trial in trials for panel in panels(trial)]
    animation = [
        visualize.side_by_side(part, ["truth", label] * len(trials), columns=4)
        for part, label in ((lead_in, "observed"), (future, "imagined"))
    ]
    return Figure(
        "Imagination",
        np.concatenate(animation),
        f"The model sees {len(lead_in[0])} frames, then carries on alone.",
    )


def _futures(trials: list[Trial]) -> Figure:
    panels = []
    for trial in trials:
        last_seen, truth = trial.observed["video"][-1], trial.truth
        if "boxes" in truth:
            panels.append(
                visualize.draw_futures(last_seen, truth["boxes"][None], truth["present"][None])
            )
        else:
            panels.append(visualize.enlarge(truth["video"]))
        samples = trial.predicted("boxes"), trial.predicted("presence")
        panels.append(visualize.draw_futures(last_seen, *samples))
    return Figure(
        "Sampled futures",
        visualize.side_by_side(panels, ["truth", "samples"] * len(trials), columns=4),
        f"{len(samples[0])} futures from the last observed frame, one colour each.",
    )


def _layers(trial: Trial) -> Figure:
    scale = visualize.scale_to_fit(trial.frame_size, _SMALL_PANEL_SIDE)
    parts = trial.predicted("background"), trial.predicted("layers")
    return Figure(
        "Layers",
        visualize.draw_layers(*parts, scale=scale, columns=8),
        "The first tracked episode taken apart. Slots that stay empty are not shown.",
    )


def _truth(episode: Episode) -> np.ndarray:
    if not all(name in episode for name in ("boxes", "present", "ids")):
        return visualize.enlarge(episode["video"])
    objects = episode["boxes"], episode["present"], episode["ids"]
    return visualize.draw_boxes(episode["video"], *objects, show_ids=False)


def _with_predicted_boxes(frames: np.ndarray, trial: Trial) -> np.ndarray:
    objects = trial.predicted("boxes"), trial.predicted("presence"), trial.predicted("ids")
    return visualize.draw_boxes(frames, *objects)
