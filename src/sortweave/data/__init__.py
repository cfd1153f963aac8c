"""Labelled data sets, held whole in memory as tensors."""

from sortweave.data._dataset import Dataset, Split
from sortweave.data._downloads import MissingFilesError
from sortweave.data._load import load
from sortweave.data._outlines import OUTLINES
from sortweave.data._sampling import fixed_permutation

__all__ = ["Dataset", "load"]
