"""What all five estimators share: their options, their call of the trainer, and their file."""

from sortweave._estimator._base import NetworkEstimator, resuming_from, seed_of
from sortweave._estimator._given_graph import given_graph
from sortweave._estimator._storage import (
    SAMPLE_KIND,
    SERIES_KIND,
    under_prefix,
    unpack_estimator,
    with_prefix,
    write_estimator,
)
