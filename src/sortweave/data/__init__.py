"""Data sets, their splits and their scaling."""

from sortweave.data._dataset import Dataset
from sortweave.data._downloads import MissingFilesError
from sortweave.data._load import load
from sortweave.data._outlines import OUTLINES
from sortweave.data._samples import Split
from sortweave.data._scaling import Scaling
from sortweave.data._splits import fixed_permutation, hold_out

__all__ = ["Dataset", "load"]
