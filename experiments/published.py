"""The papers' figures, by the name of the config that repeats each experiment."""

from typing import NamedTuple


class Published(NamedTuple):
    mean: float
    spread: float | None
    source: str


# G-SWM's supplement (Lin et al., 2020), table 8: mean and spread.
_MOTA = {
    "balls_interaction": (0.9870, 0.0032),
    "balls_occlusion": (0.9919, 0.0013),
    "balls_two_layer": (0.9967, 0.0041),
    "balls_two_layer_dense": (0.9756, 0.0066),
}

# GMIOO's supplement (Yuan et al., 2019), in its units: AMI (%), MSE (1e-3), OCA (%) and OOA (%).
_UNITS = {"ami": 100, "layer_mse": 1000, "oca": 100, "ooa": 100}
_COLUMNS = (
    ("gmioo", "separate", 5),
    ("gmioo", "occluded", 5),
    ("air", "separate", 1),
    ("nem", "separate", 1),
)
_STILLS: dict[str, tuple[tuple[float, ...], ...]] = {
    "shapes_gray": ((100, 0.8, 100), (96.1, 2.2, 93.1), (100, 0.5, 99.5), (87.7, 6.5, 78.7)),
    "digits_gray": ((97.8, 2.5, 96.5), (70.2, 7.5, 76.2), (97.5, 2.4, 97.3), (37.3, 22, 17)),
    "shapes_rgb1": ((99.9, 0.4, 99.4), (98.7, 1.4, 90.2, 97), (99.7, 0.5, 96.8), (98.5, 2, 94.4)),
    "digits_rgb1": (
        (97.8, 1.3, 93.3),
        (81.8, 3.1, 73.2, 59.3),
        (97.9, 1.2, 94.8),
        (63.8, 8.7, 21.2),
    ),
    "shapes_rgb2": ((99.3, 0.8, 99), (95, 1.5, 91), (100, 0.3, 99.7), (96.4, 1.8, 92.6)),
    "digits_rgb2": ((98, 1.2, 96.5), (66, 5, 68.2), (97.1, 1.2, 93.7), (39.3, 13, 16.3)),
    "shapes_rgb3": (
        (99.6, 0.7, 97.9),
        (96.5, 1.6, 91.2, 88.5),
        (99.7, 1.3, 95.8),
        (25.8, 21, 5.63),
    ),
    "digits_rgb3": (
        (96.9, 1.7, 96.6),
        (75.9, 4.1, 67.2, 53.2),
        (97.7, 1.5, 97.7),
        (14.5, 24, 2.35),
    ),
    "shapes_rgb4": ((99.1, 0.9, 98.9), (93.8, 1.8, 88.3), (99.7, 1.2, 94.9), (62.9, 14, 50.2)),
    "digits_rgb4": ((93.3, 2.1, 92.7), (67.5, 4.7, 73.6), (94.1, 2.2, 93.4), (6.42, 25, 3.3)),
}

PUBLISHED: dict[str, dict[str, Published]] = {
    # The authors' scorer is `mota_release`; `mota` has true overlaps.
    name: dict.fromkeys(("mota_release", "mota"), Published(*figures, "G-SWM table 8"))
    for name, figures in _MOTA.items()
} | {
    f"{model}:{data}_{placement}": {
        score: Published(figure / unit, None, f"GMIOO table {table}")
        for (score, unit), figure in zip(_UNITS.items(), figures, strict=False)
    }
    for data, row in _STILLS.items()
    for (model, placement, table), figures in zip(_COLUMNS, row, strict=True)
}
"""The first score of each is its main one, and higher is better."""

_SHIPPED = {f"{name}_small": name for name in _MOTA} | {
    "gmioo_shapes_small": "gmioo:shapes_rgb1_occluded",
    "gmioo_digits_small": "gmioo:digits_gray_occluded",
    "air_shapes_small": "air:shapes_rgb1_separate",
    "nem_shapes_small": "nem:shapes_rgb1_separate",
}
PUBLISHED |= {name: PUBLISHED[experiment] for name, experiment in _SHIPPED.items()}
