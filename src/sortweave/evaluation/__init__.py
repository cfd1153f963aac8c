"""Is the graph network better than something simpler? Scores on held-out data, and a verdict."""

from sortweave.evaluation._checking_baselines import NAMES as CHECKING_BASELINES
from sortweave.evaluation._evaluate import describe, evaluate
from sortweave.evaluation._evaluation import Evaluation
from sortweave.evaluation._forecast_baselines import NAMES as FORECAST_BASELINES
from sortweave.evaluation._leaks import unnamed_groups

__all__ = ["Evaluation", "evaluate"]
