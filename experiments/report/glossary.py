"""What the page calls the scores that it knows. Any other score appears under its own name."""

from typing import NamedTuple


class Term(NamedTuple):
    title: str
    meaning: str


HEADLINES = {
    "mota": Term("MOTA", "Tracking accuracy. 1 is perfect."),
    "med10": Term("MED10", "Position error summed over 10 imagined steps. Lower is better."),
    "coverage": Term("Coverage", "Share of the true objects that MED counts."),
    "corridor_share": Term("In corridors", "Share of agents that never left them."),
    "distance_travelled": Term("Distance travelled", "Pixels, by the last sampled step."),
    "parting_share": Term("Parting at junctions", "Share of sample pairs that part."),
    "mode_left": Term("Left branch", "Share of samples that end there."),
    "mode_right": Term("Right branch", "Share of samples that end there."),
    "mode_neither": Term("Neither branch", "Share of samples. Lower is better."),
    "foreground_ari": Term("Foreground ARI", "Grouping of pixels into objects. 1 is perfect."),
    "psnr10": Term("PSNR, 10 steps", "Imagined frames, in decibels. Higher is better."),
    "ssim10": Term("SSIM, 10 steps", "Imagined frames. 1 is perfect."),
    "reconstruction_psnr": Term("Reconstruction", "PSNR of seen frames. Higher is better."),
    "objects_per_frame": Term("Objects a frame", "Mean number found while tracking."),
    "ami": Term("AMI", "Grouping of pixels into objects. 1 is perfect."),
    "oca": Term("OCA", "Share of images whose objects are counted right."),
    "ooa": Term("OOA", "Share of overlaps in the right order; undefined if none shows."),
    "layer_mse": Term("Layer MSE", "Error of whole objects, hidden parts too. Lower is better."),
    "log_likelihood": Term("Log-likelihood", "Of the image, given its picture. Higher is better."),
    "objects_per_image": Term("Objects an image", "Mean number found."),
}

CURVES = {
    "med": Term("Position error (MED)", "fraction of the frame"),
    "psnr": Term("PSNR", "decibels"),
    "ssim": Term("SSIM", ""),
    "agents_in_corridor": Term("Agents in corridor", "agents"),
    "corridor_share": Term("Share in corridor", "share of the true agents"),
    "distance_travelled": Term("Distance travelled", "pixels"),
    "sample_spread": Term("Spread between samples", "fraction of the frame"),
}

# A score called NAME_BASELINE is shown beside the score called NAME.
BASELINES = {
    "constant_velocity": "constant velocity",
    "wall_bounces": "with wall bounces",
    "repeat_last": "repeat last frame",
    "truth": "truth",
}
