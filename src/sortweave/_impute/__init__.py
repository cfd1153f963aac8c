"""Filling gaps: the imputer, its test on hidden readings, and its report."""

from typing import TYPE_CHECKING

from sortweave._impute._imputer import ReceptiveGraphImputer
from sortweave._impute._output import filled_csv, filled_frames, with_absent_times
from sortweave._lazy import lazy_getattr

if TYPE_CHECKING:
    from sortweave._impute._job import ImputeJob

# `predict` should not wait for the baselines and the pictures.
__getattr__ = lazy_getattr(__name__, {"_job": ["ImputeJob"]})
