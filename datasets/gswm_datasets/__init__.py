"""Simulators, TFDS builders, readers and the input pipeline."""
