"""What is predicted: the loss, the meaning of the outputs, and the metrics."""

from sortweave._tasks._metrics import (
    ACCURACY,
    BALANCED_ACCURACY,
    MAE,
    R2,
    RMSE,
    Metric,
    mean_of,
    measure,
)
from sortweave._tasks._task import (
    CLASSIFICATION,
    LOSSES,
    METRICS,
    REGRESSION,
    Loss,
    Task,
    classification,
    regression,
)
