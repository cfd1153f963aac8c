"""Finding faulty readings: the detector, its test on planted faults, and its report."""

from typing import TYPE_CHECKING

from sortweave._check._detector import ReceptiveGraphDetector
from sortweave._check._output import faults_csv
from sortweave._lazy import lazy_getattr

if TYPE_CHECKING:
    from sortweave._check._job import CheckJob

# `predict` should not wait for the baselines and the pictures.
__getattr__ = lazy_getattr(__name__, {"_job": ["CheckJob"]})
