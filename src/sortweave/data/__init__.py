"""Data sets for training, with their splits and their scaling; and reading a series from a file."""

from sortweave.data._batches import Batches, Split
from sortweave.data._dataset import Dataset
from sortweave.data._downloads import MissingFilesError, data_root
from sortweave.data._load import load
from sortweave.data._outlines import OUTLINES
from sortweave.data._reading import read_series
from sortweave.data._scaling import Scaling
from sortweave.data._splits import SPLITS, fixed_permutation, hold_out

__all__ = ["Dataset", "load", "read_series"]
