"""Evaluating a classifier or a regressor: each model is fitted in each fold, and tested."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from sortweave._arrays import Array
from sortweave._errors import UserTypeError, UserValueError
from sortweave._notes import notify
from sortweave._supervised._baselines import ROW_BASELINES, built_in_baselines
from sortweave._supervised._class_weights import with_class_weight
from sortweave._supervised._classifier import refuse_twin_labels
from sortweave._supervised._codes import with_found_codes, with_known_targets, without_fitted_codes
from sortweave._supervised._estimator import SampleEstimator
from sortweave._supervised._features import baseline_input
from sortweave._supervised._findings import IMPORTANCE_FILE, SampleFindings
from sortweave._supervised._folds import Fold, Splitter
from sortweave._supervised._frames import read_frame
from sortweave._supervised._given_samples import (
    FEWEST_SAMPLES,
    as_samples,
    check_count,
    check_folds,
)
from sortweave._supervised._graphs import refuse_swapped_axes
from sortweave._supervised._importance import node_importance
from sortweave._supervised._importance_report import Importance
from sortweave._supervised._input_samples import as_rows, rows_of
from sortweave._supervised._leaks import random_split_cautions, safe_split
from sortweave._supervised._outliers import RangeWarning, refuse_foreign
from sortweave._supervised._predicted import Predicted, PredictionReader, Tested, joined
from sortweave._supervised._ranges import Ranges
from sortweave._supervised._samples import Samples
from sortweave._supervised._scoring import AmountScoring, ClassScoring, has_rare_class
from sortweave._supervised._trial_baselines import (
    TRIAL_BASELINES,
    TrialBaseline,
    trial_baselines,
)
from sortweave._tables import FINDS_NO_CODES, as_pandas
from sortweave._verdict import (
    OURS,
    GraphControl,
    Job,
    Request,
    SampleUnits,
    Scores,
    Scoring,
    UsersBaseline,
)
from sortweave._wording import counted, option, quoted
from sortweave.graphs import Graph, subgraph

_TUNING_FRACTION = 0.2


class SampleJob(Job):
    noun = "a classifier or a regressor"
    options = ("y", "groups", "split", "folds", "test", "test_share", "graph_control")
    baseline_names = (*ROW_BASELINES, *TRIAL_BASELINES)
    baseline_kinds = "an estimator with fit and predict, such as Ridge()"
    files: ClassVar = {IMPORTANCE_FILE: "Importance"}

    @staticmethod
    def is_baseline(model: Any) -> bool:
        return hasattr(model, "fit") and hasattr(model, "predict")

    def __init__(self, estimator: Any, request: Request) -> None:
        super().__init__(estimator, request)
        self._classifies = is_classifier(estimator)
        self._finds_codes = self.estimator.missing != FINDS_NO_CODES
        self.request = request = self._with_known_targets(request)
        if isinstance(request.X, pd.DataFrame):
            self.request, samples = read_frame(request, classifies=self._classifies)
            request = self.request
        else:
            samples = as_samples(request.X, request.y, request.groups, classifies=self._classifies)
        if self._finds_codes:
            samples = replace(samples, inputs=with_found_codes(samples.inputs))
        if samples.inputs.of_trials:
            self.estimator._check_options_for_trials()
        check_count(samples, FEWEST_SAMPLES)
        if self.estimator.strict and self.estimator.graph is None:
            refuse_swapped_axes(request.X, samples.inputs)
        at_random = Splitter("random", self.seed, request.folds)
        self._splitter = replace(at_random, how=_how(request, samples, at_random))
        if self._splitter.how == "time":
            self.estimator.set_params(validation_split="time")
        self._samples = self._test_samples = samples
        if request.test is None:
            self.folds = self._splitter.split(samples, self.test_share)
        else:
            self._test_samples = self._own_test(request.test)
            self.folds = [Fold(np.arange(len(samples)), np.arange(len(self._test_samples)))]
        self._classes = None
        if self._classifies:
            self._classes = np.union1d(samples.y, self._test_samples.y)
            self._prepare_for_classes(self._classes)
        check_folds(samples, self._test_samples, self.folds)
        self._reader = PredictionReader(self._classes, len(samples.targets))
        self.summary, self._cautions = self._summary(), []
        if self._tests_one_group():
            self._cautions.append(f"One group is tested. To test them all, use {option('folds')}.")
        if request.split == "random" and request.test is None:
            self._cautions += random_split_cautions(samples, at_random)

    def _tests_one_group(self) -> bool:
        groups = self._samples.groups
        if groups is None or self.request.test is not None or len(self.folds) > 1:
            return False
        return len(set(groups[self.folds[0].test])) == 1

    def _with_known_targets(self, request: Request) -> Request:
        def known(X: Any, y: Any = None, groups: Any = None) -> tuple[Any, Any, Any]:
            if not self._finds_codes:
                return as_pandas(X), y, groups
            return with_known_targets(as_pandas(X), y, groups, classifies=self._classifies)

        X, y, groups = known(request.X, request.y, request.groups)
        test = request.test
        if isinstance(test, tuple | list) and 1 < len(test) <= 3:
            test = known(*test)
        return replace(request, X=X, y=y, groups=groups, test=test)

    def _own_test(self, test: Any) -> Samples:
        if not isinstance(test, tuple | list) or not 1 <= len(test) <= 3:
            raise UserTypeError(
                f"test must be (X, y) or (X, y, groups); found {type(test).__name__}."
            )
        samples = as_samples(*test, classifies=self._classifies)
        check_count(samples, 1)
        trained, tested = self._samples.inputs, samples.inputs
        # Other columns are refused later, in their own words.
        same_width = as_rows(trained.values[:1]).shape[1] == as_rows(tested.values[:1]).shape[1]
        if not same_width or trained.columns != tested.columns:
            return samples
        ranges = Ranges.of(as_rows(trained.values))
        if tested.codes is None:
            tested = without_fitted_codes(tested, trained.codes, ranges)
        if self.estimator.strict:
            refuse_foreign(tested, ranges, option("strict", False))
        return replace(samples, inputs=tested)

    def _prepare_for_classes(self, classes: Array) -> None:
        """With a rare class the verdict goes by balanced accuracy, so the models train for it."""
        if self.estimator.strict:
            refuse_twin_labels(classes)
        tested = np.concatenate([self._test_samples.y[fold.test] for fold in self.folds])
        if self.estimator.class_weight is None and has_rare_class(tested):
            self.estimator.set_params(class_weight="balanced")
            notify(
                "A class is rare, so the verdict goes by balanced accuracy, and every model gives "
                "each class the same weight."
            )

    def _summary(self) -> str:
        samples, noun = self._samples, self._samples.noun
        goal = f"Regression of {quoted(samples.targets)}"
        if self._classifies:
            goal = f"Classification of {quoted(samples.targets)} into {len(set(samples.y))} classes"
        if samples.inputs.of_trials:
            _, channels, length, nodes = samples.x.shape
            span = f" over {length:,} rows" if samples.windows else f" over up to {length:,} rows"
        else:
            channels = max(samples.inputs.channels, self.estimator.channels)
            nodes, span = samples.x.shape[1] // channels, ""
        source = (
            counted(nodes, "node") + (f" of {channels} channels" if channels > 1 else "") + span
        )
        if self.request.test is None:
            how = self._splitter.describe(samples, self.folds)
        else:
            how = f"from {self._test_samples.inputs.source or 'the given test set'}"
        train, test = map(len, self.folds[0])
        split = f"{train:,} training {noun}s, and {counted(test, f'test {noun}')}"
        if len(self.folds) > 1:
            split = f"{counted(len(samples), noun)} in {len(self.folds)} folds"
        return f"{goal}, from {source}: {split} ({how})."

    def run(self) -> SampleFindings:
        say, kept = self.say, None
        if self.request.refit:
            say(f"Fitting the network to keep, on all {self._samples.noun}s.")
            kept = self._fitted(self._samples)
        by_model, drops, controls = defaultdict(list), [], []
        for number, fold in enumerate(self.folds, 1):
            if len(self.folds) > 1:
                say(f"Fold {number} of {len(self.folds)}.")
            train, test = self._samples[fold.train], self._test_samples[fold.test]
            network, ours = self._network_on(train, test, with_notes=number == 1 and not kept)
            if self.request.graph_control:
                say("Fitting the same network with the graph's nodes shuffled.")
                controls.append(self._with_shuffled_graph(network, train, test, number))
            say("Shuffling each node's readings, to see which matter.")
            drops.append(node_importance(network, test.inputs, test.y, self.seed, len(self.folds)))
            for name, predicted in {OURS: ours, **self._baselines_on(fold, network)}.items():
                by_model[name].append(predicted)
        predictions = {m: joined(p) for m, p in by_model.items() if m not in self.baselines.failed}
        tested, kept = self._tested(), kept or network
        scores = Scores(self._scoring(tested), predictions)
        control = None
        if controls:
            control = GraphControl.of(
                scores.scoring,
                predictions[OURS],
                joined(controls),
                "with the graph's nodes shuffled",
            )
        return SampleFindings(
            graph_control=control,
            estimator=kept,
            scores=scores,
            cautions=[*self.baselines.cautions, *self._cautions, *scores.cautions()],
            summary=self.summary,
            split=self._splitter.how if self.request.test is None else "given",
            split_in_words=self._split_in_words(),
            tested=tested,
            node_importance=Importance(np.concatenate(drops), cast(Graph, kept.graph_), tested),
            refitted=self.request.refit,
        )

    def _split_in_words(self) -> str:
        if self.request.test is not None:
            return "Tested on the given test set."
        return f"Split {self._splitter.name(self._samples)}."

    def _fitted(self, samples: Samples) -> SampleEstimator:
        return clone(self.estimator).fit(samples.inputs, _targets(samples), _groups(samples))

    def _network_on(
        self, train: Samples, test: Samples, *, with_notes: bool
    ) -> tuple[SampleEstimator, Predicted]:
        """The fitted network and its predictions. Further folds would only repeat its notes."""
        if with_notes:
            network = self._fitted(train)
        else:
            network = self.estimator._fitted_copy(train.inputs, _targets(train), _groups(train))
        predicted = self._reader.of(network, test.inputs, len(test))
        own_test = self.request.test is not None
        for note in network._outlier_notes(network._new_inputs(test.inputs)):
            if not isinstance(note, RangeWarning) and (with_notes or own_test):
                notify(note)
            elif own_test:
                self._cautions.append(str(note))
        return network, predicted

    def _with_shuffled_graph(
        self, network: SampleEstimator, train: Samples, test: Samples, fold: int
    ) -> Predicted:
        """The predictions of the same network, on a graph of the same shape and no meaning."""
        graph = cast(Graph, network.graph_)
        order = np.random.default_rng([self.seed, fold]).permutation(graph.num_nodes)
        control = clone(self.estimator).set_params(graph=subgraph(graph, order, graph.names))
        control = control._fitted_copy(train.inputs, _targets(train), _groups(train))
        return self._reader.of(control, test.inputs, len(test))

    def _baselines_on(self, fold: Fold, network: SampleEstimator) -> dict[str, Predicted]:
        request, train = self.request, self._samples[fold.train]
        train = replace(train, groups=_groups(train))
        class_weight = getattr(network, "class_weight", None)
        tuning = self._splitter.one_fold(train, _TUNING_FRACTION)
        if not len(tuning.train):  # every window overlaps a held-out one
            tuning = Fold(np.arange(len(train)), np.arange(len(train)))
        x, x_test = baseline_input(train.x), baseline_input(self._test_samples.x[fold.test])

        def predicted(name: str, model: Any) -> Predicted:
            if isinstance(model, TrialBaseline):
                model.fit(train.x, _targets(train))
                return self._reader.of(model, self._test_samples.x[fold.test], len(x_test))
            if not isinstance(model, UsersBaseline):
                model.fit(x, _targets(train))
                return self._reader.of(model, x_test, len(x_test))
            model = UsersBaseline(with_class_weight(model.model, class_weight))
            model = model.fitted(rows_of(request.X, fold.train), _targets(train))
            X_test = rows_of(request.X if request.test is None else request.test[0], fold.test)
            return self._reader.of(model, X_test, len(x_test))

        of_trials = train.inputs.of_trials
        built_in = built_in_baselines(network, x, train.groups, tuning, of_rows=not of_trials)
        if of_trials:
            built_in |= trial_baselines(self._classifies, class_weight, self.seed)
        return self.baselines.predictions(built_in, predicted)

    def _tested(self) -> Tested:
        rows = np.concatenate([fold.test for fold in self.folds])
        # The readings are not needed any more, and may be large.
        light = replace(self._test_samples.inputs, values=self._test_samples.x[..., :0])
        whole = replace(self._test_samples, inputs=light)
        if self._splitter.how == "time":
            clusters = self._splitter.clusters(whole[rows])
        elif clusters := self._splitter.clusters(whole):
            clusters = clusters._replace(numbers=clusters.numbers[rows])
        return Tested(
            samples=whole[rows],
            folds=np.arange(len(self.folds)).repeat([len(fold.test) for fold in self.folds]),
            units=SampleUnits(len(rows), whole.noun, clusters),
            training_size=round(np.mean([len(fold.train) for fold in self.folds])),
        )

    def _scoring(self, tested: Tested) -> Scoring:
        if self._classes is None:
            return AmountScoring(tested.samples.y, tested.units)
        return ClassScoring(
            tested.samples.y,
            tested.units,
            classes=self._classes,
            folds=tested.folds,
            balanced=self.estimator.class_weight is not None,
        )


def _how(request: Request, samples: Samples, at_random: Splitter) -> str:
    grouped = samples.groups is not None
    if not (request.split or grouped or request.test is not None):
        return safe_split(samples, at_random)
    how = request.split or ("group" if grouped else "random")
    if how == "group" and not grouped:
        raise UserValueError(f"{option('split', 'group')} needs {option('groups')}; found none.")
    if grouped and how != "group":
        raise UserValueError(
            f"With {option('groups')} the split is by group; found {option('split', how)}. Leave "
            "one of them out."
        )
    return how


def _targets(samples: Samples) -> Array:
    """The targets as a model takes them, for which a single one is no column."""
    return samples.y[:, 0] if samples.y.shape[1:] == (1,) else samples.y


def _groups(samples: Samples) -> Array | None:
    """The groups to validate by. A single one cannot be held out from itself."""
    return samples.groups if samples.groups is not None and len(set(samples.groups)) > 1 else None
