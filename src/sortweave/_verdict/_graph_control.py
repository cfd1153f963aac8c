"""What the graph added: the network beside a control that cannot use it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sortweave._verdict._scores import OURS, Scores, Scoring, without_nan

_CONTROL = "control"


@dataclass(frozen=True)
class GraphControl:
    scores: Scores
    control: str  # how the control differs, as in "with no graph"

    @classmethod
    def of(cls, scoring: Scoring, ours: Any, without: Any, control: str) -> Self:
        return cls(Scores(scoring, {OURS: ours, _CONTROL: without}), control)

    def __str__(self) -> str:
        scores = self.scores
        low, high = scores.gaps[_CONTROL]
        figures = (
            f"the network itself has {scores.metric.title} {scores.shown(OURS)}, and "
            f"{scores.shown(_CONTROL)} {self.control}"
        )
        if np.isnan(low):
            return f"No verdict on the graph: {figures}, from only {scores.scoring.units}."
        verdict = "The graph made no clear difference"
        if low > 0 or high < 0:
            verdict = "The graph helped" if low > 0 else "The graph did harm"
        return f"{verdict}: {figures}. The gain's 95% interval is {scores.span(_CONTROL)}."

    def record(self) -> dict[str, Any]:
        name, (low, high) = self.scores.metric.name, self.scores.gaps[_CONTROL]
        figures = {
            "network": self.scores.figures[OURS][name],
            "control": self.scores.figures[_CONTROL][name],
        }
        return without_nan(figures | {"gap_low": low, "gap_high": high})
