"""What the evaluation of a classifier or a regressor found, as a frame, a record and a report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sortweave._reports import Section, graph_facts, to_csv
from sortweave._supervised._breakdown import Breakdown, breakdowns
from sortweave._supervised._estimator import SampleEstimator
from sortweave._supervised._importance_report import Importance
from sortweave._supervised._pictures import error_pictures, layer_pictures, loss_picture
from sortweave._supervised._predicted import Tested
from sortweave._tasks import CLASSIFICATION, REGRESSION
from sortweave._verdict import OURS, Findings, GraphControl, Scores
from sortweave._wording import listed
from sortweave.nn import graph_layers

IMPORTANCE_FILE = "importance.csv"


@dataclass
class SampleFindings(Findings):
    estimator: SampleEstimator
    scores: Scores
    cautions: list[str]
    summary: str
    split: str
    split_in_words: str
    tested: Tested
    node_importance: Importance
    refitted: bool
    graph_control: GraphControl | None

    def __post_init__(self) -> None:
        self.title = f"Predicting {listed(self.tested.samples.targets)}"

    def answer(self) -> str:
        return f"{super().answer()} {self.split_in_words}"

    @cached_property
    def _breakdowns(self) -> dict[str, Breakdown]:
        return breakdowns(self.scores, self.tested)

    def predictions(self) -> pd.DataFrame:
        samples, count = self.tested.samples, len(self.tested.samples.targets)
        keys = {"fold": self.tested.folds + 1} if self.tested.folds.any() else {}
        if samples.groups is not None:
            keys["group"] = samples.groups
        columns = {name: each.repeat(count) for name, each in keys.items()}
        if count > 1:
            columns["target"] = np.tile(samples.targets, len(samples))
        columns["truth"] = samples.y.ravel()
        columns |= {model: each.values.ravel() for model, each in self.scores.predictions.items()}
        firsts = np.reshape(np.asarray(samples.inputs.rows), (len(samples), -1))[:, 0]
        return pd.DataFrame(columns, firsts.repeat(count).tolist())

    def importance(self) -> pd.DataFrame:
        return self.node_importance.table().reset_index(drop=True)

    def files(self, table: Any) -> dict[str, bytes]:
        return {IMPORTANCE_FILE: to_csv(self.importance())}

    def files_record(self) -> dict[str, Any]:
        return {"importance": IMPORTANCE_FILE}

    def further_tables(self) -> list[str]:
        return [each.text() for each in self._breakdowns.values()]

    def remarks(self) -> list[str]:
        return [*self._control_sentences(), self.node_importance.headline()]

    def _control_sentences(self) -> list[str]:
        return [str(self.graph_control)] if self.graph_control else []

    def record(self) -> dict[str, Any]:
        samples = self.tested.samples
        return {
            "task": CLASSIFICATION if samples.y.ndim == 1 else REGRESSION,
            "seed": self.estimator.random_state,
            "samples": f"{samples.noun}s",
            "split": self.split,
            "training_rows": self.tested.training_size,
            "test_rows": len(samples),
            "encoding": self.estimator.encoding_,
            "graph_control": self.graph_control and self.graph_control.record(),
            "scores": self.scores.record(),
            **{key: each.record() for key, each in self._breakdowns.items()},
        }

    def sections(self) -> list[Section]:
        pictures = error_pictures(self.tested.samples, self.scores.predictions[OURS].values)
        pictures.append(loss_picture(self.estimator))
        facts = graph_facts(graph_layers(self.estimator.network_)[0].graph)
        return [
            Section(
                "Scores",
                [self.summary, self._method(), *self._control_sentences()],
                [self.scores.table()],
                pictures,
            ),
            *(each.section() for each in self._breakdowns.values()),
            self.node_importance.section(),
            Section("Graph and scheme", (), [facts], layer_pictures(self.estimator)),
        ]

    def _method(self) -> str:
        noun = self.tested.samples.noun
        sentences = [f"All models had the same training {noun}s."]
        if noun == "row":
            seen = "in quantile bins too" if self.estimator.encoding_ == "bins" else "standardised"
            sentences.append(
                f"The network takes each reading {seen}. The MLP is the shallow network with a "
                "dense first layer."
            )
        else:
            sentences.append(
                "The tangent space reads each trial's covariances, the shrinkage LDA its means in "
                "bins of time, and the random kernels its whole course. The other built-in "
                "baselines read summary features of each channel: its mean, extremes and quarters, "
                "its spread and waveform length, and how often it and its slope change sign."
            )
        if noun == "window":
            sentences.append("No training window shares a row with a test window.")
        if self.tested.folds.any():
            sentences.append(f"The scores pool the folds' test {noun}s.")
        if self.refitted or self.tested.folds.any():
            which = f"was fitted on all {noun}s" if self.refitted else "is the last fold's"
            sentences.append(f"The network that is kept, whose loss and scheme are drawn, {which}.")
        return " ".join(sentences)
