"""Is the graph network better than something simpler? Scores on held-out data, and a verdict."""

from sortweave.evaluation._evaluate import evaluate, job_of
from sortweave.evaluation._evaluation import Evaluation, closing_sections
from sortweave.evaluation._publishing import Publisher, first_name

__all__ = ["Evaluation", "evaluate"]
