"""Classifying and regressing samples: the two estimators, their test, and its report."""

from typing import TYPE_CHECKING

from sortweave._lazy import lazy_getattr
from sortweave._supervised._classifier import ReceptiveGraphClassifier
from sortweave._supervised._output import predictions_csv
from sortweave._supervised._regressor import ReceptiveGraphRegressor
from sortweave._supervised._samples import samples_of

if TYPE_CHECKING:
    from sortweave._supervised._job import SampleJob

# `predict` should not wait for the baselines and the pictures.
__getattr__ = lazy_getattr(__name__, {"_job": ["SampleJob"]})
