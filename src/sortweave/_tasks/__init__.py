"""What is predicted: the loss, the meaning of the outputs, and the metrics."""

from sortweave._tasks._metrics import ACCURACY, BALANCED_ACCURACY, MAE, R2, RMSE, measure
from sortweave._tasks._task import CLASSIFICATION, REGRESSION, Task, classification, regression

__all__ = [
    "ACCURACY",
    "BALANCED_ACCURACY",
    "CLASSIFICATION",
    "MAE",
    "R2",
    "REGRESSION",
    "RMSE",
    "Task",
    "classification",
    "measure",
    "regression",
]
