"""Datasets in files: users' own videos, and the authors' published folders."""

from gswm_datasets.readers.opening import open_files

__all__ = ["open_files"]
