"""Labelled data sets, held whole in memory as tensors."""

from sortweave.data._dataset import Dataset
from sortweave.data._load import load

__all__ = ["Dataset", "load"]
