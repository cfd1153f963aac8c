"""The detector of faulty readings."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from sklearn.base import TransformerMixin
from torch import Tensor

from sortweave._arrays import Array
from sortweave._check._calibration import Calibration
from sortweave._check._faults import faults_of
from sortweave._check._fitting import FirstPass, with_error_habits
from sortweave._check._grades import FAIL
from sortweave._check._inspection import Inspection, inspected, plainly_inspected
from sortweave._check._neighbors import Neighbors
from sortweave._check._network import DetectorNet
from sortweave._check._plain_tests import PlainTests
from sortweave._check._signals import (
    Signals,
    as_series,
    sample_steps,
    signal_groups,
    without_dissent,
)
from sortweave._check._thresholds import thresholds_by_column
from sortweave._check._version_2 import Version2
from sortweave._checks import check_flag, check_positive
from sortweave._errors import UserValueError
from sortweave._estimator import seed_of
from sortweave._notes import notify
from sortweave._placement import cpu_by_default
from sortweave._series import (
    GRAPH_ARGUMENT,
    QUANTITY_ARGUMENTS,
    QUANTITY_ATTRIBUTES,
    TRAINING_ARGUMENTS,
    Series,
    SeriesEstimator,
    error_and_spread_loss,
    note_breaks,
)
from sortweave._tasks import REGRESSION, Task
from sortweave._wording import option, quoted
from sortweave.graphs import Graph, with_edges
from sortweave.training import EarlyStopping, TrainingTable, global_stream

FEWEST_ROWS, _MOST_CELLS = 30, 50_000_000
# Many columns teach the shared weights as fast as many steps do.
_MOST_STEPS, _FEWEST_STEPS, _TRAINING_CELLS = 300, 100, 2**18


class _Prepared(NamedTuple):
    series: Series
    plain: PlainTests
    first_pass: FirstPass


@dataclass(eq=False, repr=False)
class ReceptiveGraphDetector(TransformerMixin, SeriesEstimator):
    __doc__ = f"""Grade each reading of a series, and list its faults, with no labels.

    Plain tests come first: range, spike, flat line and silence. Then an OWA layer estimates each
    sensor as an ordered average of what its sources say, so a broken one cannot mislead it, and a
    receptive graph layer corrects that by the sources that agree. A reading fails only where the
    evidence leaves little doubt. One that is merely unusual is suspect, and is kept.

    Args:
        {GRAPH_ARGUMENT}
        false_alarms: The share of sound readings that may be called suspect. It does not change
            what fails, and may be changed after the fit. Local events come on top.
        season: The rows after which the series repeats; 0 for none. By default it is found.
        {QUANTITY_ARGUMENTS}
        thresholds: Your own, for some tests of some channels or columns, as in
            {{"temp": {{"range": (-20, 35), "spike": (2, 5), "flat_line": (6, 12)}}}}. A reading
            outside the range is suspect, and one outside `limits` fails. A spike is suspect above
            the first size and fails above the second, and a flat line from so many repeats on. Any
            end may be None. By default they are taken from the series.
        neighbors: Each sensor's sources, itself included: those that move most like it, with a
            given graph's edges favoured. Those that explain little of it are dropped.
        owa_features: The ordered averages to learn. With 0, the sources' mean stands in.
        ordered: If false, the averages do not sort the sources: a control for what OWA adds.
        kernel_size: The weights in the graph layer's pool.
        max_epochs: The most that it trains. A long series takes fewer.
        learning_rate, batch_size: For training, by Adam.
        {TRAINING_ARGUMENTS}

    Attributes:
        graph_: The sources that it reads for each sensor, with self-loops.
        season_: As given, or as found.
        {QUANTITY_ATTRIBUTES}
        sources_: A frame of each `sensor`'s candidate `source`s, and their `usefulness`.
        networks_: The torch module, in a list. The names of its parts may change.
        history_: For each epoch, a dict of `epoch` and `loss`.

    Shapes:
        As for `ReceptiveGraphForecaster`. Each channel is checked against the same one of others.
    """

    graph: Any = None
    _: KW_ONLY
    false_alarms: float = 0.005
    season: int | None = None
    quantities: Mapping[Any, str] | None = None
    limits: Mapping[Any, tuple[float | None, float | None]] | None = None
    thresholds: Mapping[Any, Mapping[str, tuple[float | None, float | None]]] | None = None
    neighbors: int = 11
    owa_features: int = 3
    ordered: bool = True
    kernel_size: int = 3
    max_epochs: int = 60
    learning_rate: float = 0.01
    batch_size: int = 32
    device: str = "cpu"
    deterministic: bool = True
    verbose: bool = False
    random_state: Any = None
    missing: str = "auto"

    def _check_options(self) -> None:
        super()._check_options()
        check_positive(option("false_alarms"), self.false_alarms, 0.2)
        check_flag("ordered", self.ordered)

    def _prepare(self, series: Series) -> _Prepared:
        check_size(series)
        given, plain = thresholds_by_column(self.thresholds, series.layout), PlainTests.of(series)
        signals = Signals.of(series, plain.grades(series, given).failed, plain.habits)
        steps = sample_steps(series, signals)
        sample = signals.take(steps)
        agreed = without_dissent(sample.values, signal_groups(series))
        fitted = self._fit_preprocessor(as_series(series, agreed, int(steps[0])), ahead=False)
        places = self._places(series, signals)
        first_pass = FirstPass.of(
            series,
            sample,
            agreed,
            habits=plain.habits,
            ranked=fitted.sources.ranked[:, : self.neighbors - 1],
            places=None if places is None else places[steps],
            season=fitted.season,
        )
        return _Prepared(series, plain, first_pass)

    def _learn(self, prepared: _Prepared) -> None:
        series, plain, first_pass = prepared
        network = self._trained(first_pass)
        self._neighbors, evidence, scores = first_pass.completed(network)
        habits = with_error_habits(
            plain.habits, series.quantities, self._neighbors, evidence, scores
        )
        self._plain = plain._replace(habits=habits)
        self._version_2: Version2 | None = None
        self.networks_ = [network]

    def _places(self, series: Series, signals: Signals) -> Tensor | None:
        """Rows without dates are known by their first readings, as the fit saw them."""
        dated = series.timeline.clock.dated
        return self.preprocessor_.places_in_season(
            series if dated else as_series(series, signals.values)
        )

    @property
    def _calibration(self) -> Calibration:
        return (self._version_2 or self._neighbors).calibration

    @property
    def graph_(self) -> Graph:
        sensors, calibration = len(self.preprocessor_.layout.sensors), self._calibration
        slots, columns = calibration.slope.isfinite().nonzero().T
        used = torch.stack([calibration.sources[slots, columns], columns]) % sensors
        edges = torch.cat([used, torch.arange(sensors, device="cpu").expand(2, -1)], 1)
        return self.preprocessor_.named(with_edges(self.preprocessor_.sources.correlated, edges))

    def _network(self, calibration: Calibration) -> DetectorNet:
        return DetectorNet(
            calibration,
            owa_features=int(self.owa_features),
            ordered=bool(self.ordered),
            kernel_size=int(self.kernel_size),
        ).float()

    def _trained(self, first_pass: FirstPass) -> DetectorNet:
        columns, seed = first_pass.scaled.x.shape[1], seed_of(self.random_state)
        with global_stream(seed, "initialization", 0, torch.device("cpu")):
            network = self._network(first_pass.calibration)
        steps = np.clip(_TRAINING_CELLS / (self.batch_size * columns), _FEWEST_STEPS, _MOST_STEPS)
        rows = math.ceil(steps * self.batch_size)
        split = first_pass.training_split(rows)
        epochs = int(min(math.ceil(rows / split.size), self.max_epochs))
        self.history_ = self._train(
            network,
            Task(REGRESSION, (2, columns), error_and_spread_loss, ()),
            {"train": split},
            table=TrainingTable(
                batch_size=int(self.batch_size),
                learning_rate=float(self.learning_rate),
                epochs=epochs,
                schedule="one_cycle",
            ),
            stopping=EarlyStopping(epochs),
            seed=seed,
            rows_at_once=int(self.batch_size),
        )
        return network.cpu().eval()

    def _note_data(self, prepared: _Prepared) -> None:
        series, plain, first_pass = prepared
        layout, quantities = series.layout, series.quantities
        known = np.array([each.known for each in plain.habits]).reshape(series.places.shape)
        counts = first_pass.calibration.counts.view(-1, len(layout.sensors)).numpy()
        counts = quantities.first_signals(counts)
        note_breaks(series)
        varies = np.fmax.reduce(series.values) > np.fmin.reduce(series.values)
        if names := layout.names(~varies):
            notify(
                f"The readings of {quoted(names)} are absent or never vary, so they may be stuck, "
                "and could not be checked."
            )
        if names := layout.names(varies & ~known):
            notify(
                f"The readings of {quoted(names)} are states, hardly ever change, or are too few. "
                "No test can vouch for them, so they are flagged as not evaluated."
            )
        if names := layout.names(known & (counts == 0)):
            notify(
                f"No other sensor explains {quoted(names)}. Such a sensor is checked against its "
                "own past only, so a lasting offset there is at most suspect."
            )
        if names := layout.names(known & (counts == 1)):
            notify(
                f"Only one other sensor explains {quoted(names)}. Where the two disagree, either "
                "may be the faulty one, so both are only suspect."
            )

    def flags(self, series: Any) -> Any:
        """The same table with a grade for each reading, in QARTOD's codes: 1 for pass, 2 for not
        evaluated, 3 for suspect, 4 for fail and 9 for missing."""
        found = self._inspect(own := self._read(series))
        flags, labels = found.on_rows(found.flags), own.given.labels
        table = own.given.with_cells(np.ones(flags.shape, bool), flags)  # it keeps columns of flags
        return table.astype(int if labels is None else dict.fromkeys(labels, int))

    def fault_scores(self, series: Any) -> Any:
        """The same table with the highest score that any test gave each reading, or NaN.

        Higher is more suspect, on one scale for all columns. A reading fails from 10 on. Below
        that, about one sound reading in ten to the power of a score would reach it, so 3 is one in
        a thousand.
        """
        found = self._inspect(own := self._read(series))
        return own.given.wrap(found.on_rows(found.scores), own.given.index)

    def faults(self, series: Any) -> pd.DataFrame:
        """A row for each fault, the gravest first.

        The columns are `sensor` and `channel`, either of which is "*" for all; the first and last
        time as `start` and `end`; `kind`; `size`; the highest `score`; the number of `readings`
        that have its `flag`; an `id`, in the order of their starts; the `reason`, in a
        sentence; `decided_by`, which is "model"; and whether it is `ongoing` at the last row.

        The kind is "range", "spike", "stuck", "silent", "offset", "gain", "drift" or "noise". The
        size is in the readings' units: how far they typically lie above the estimate; for a drift,
        at its end; for noise, its deviation.
        """
        return faults_of(self._inspect(self._read(series))).table

    def transform(self, series: Any) -> Any:
        """The same table, with NaN for the readings that fail and the codes for missing. Suspect
        readings stay."""
        found = self._inspect(own := self._read(series))
        emptied = found.on_rows(found.flags) >= FAIL
        cleaned = own.given.with_words(own.given.with_cells(emptied, np.nan))
        return self._for_output(cleaned, own.given)

    @cpu_by_default()
    def _inspect(self, series: Series, stuck: Array | bool = False) -> Inspection:
        """`stuck` are cells that are known to fail from earlier rows, and serve as no source."""
        check_positive("false_alarms", self.false_alarms, 0.2)
        if self._version_2:
            places = self.preprocessor_.places_in_season(series)
            return self._version_2.inspect(series, places, self.false_alarms)
        given = thresholds_by_column(self.thresholds, series.layout)
        grades = self._plain.grades(series, given)
        signals = Signals.of(series, grades.failed | stuck, self._plain.habits)
        comparison = self._neighbors.compare(
            signals, self._places(series, signals), series.quantities
        )
        return inspected(
            series,
            grades,
            comparison,
            habits=self._plain.habits,
            peers=self._neighbors.peers(series.quantities),
            given=given,
            season=self.season_,
            false_alarms=self.false_alarms,
        )

    def _inspect_plainly(self, series: Series) -> Inspection:
        """For columns that it was not fitted on: the plain tests, by the habits in these rows."""
        plain = PlainTests.of(series)
        grades = plain.grades(series, thresholds_by_column(self.thresholds, series.layout))
        return plainly_inspected(series, grades, plain.habits, self.false_alarms)

    @property
    def _had_readings(self) -> Array:
        """For each of the channels by the sensors, in the fit."""
        return ~np.isnan([each.gap for each in self._plain.habits])

    def _pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        if self._version_2:
            self._version_2.pack(tensors)
        else:
            self._plain.pack(tensors)
            self._neighbors.pack(tensors)
        return super()._pack(tensors) | {"detector": True}

    def _unpack(self, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> None:
        super()._unpack(content, tensors, graph)
        if self.thresholds is not None:  # the file holds a dict as pairs, and a tuple as a list
            self.thresholds = {
                tuple(name) if isinstance(name, list) else name: {k: tuple(v) for k, v in tests}
                for name, tests in self.thresholds
            }
        scale = self.preprocessor_.scale
        self._version_2 = None
        if "norms.longest_runs" in tensors:
            self._version_2 = Version2.unpack(tensors, scale, self._network)
        else:
            self._plain = PlainTests.unpack(tensors)
            self._neighbors = Neighbors.unpack(tensors, scale, self._network)
        self.networks_ = [(self._version_2 or self._neighbors).network]


def check_size(series: Series) -> None:
    if (rows := series.rows_with_readings) < FEWEST_ROWS:
        raise UserValueError(
            f"Checking needs at least {FEWEST_ROWS} rows with readings, to learn what is usual; "
            f"found {rows}. Give more rows."
        )
    if (cells := series.timeline.size * series.places.size) > _MOST_CELLS:
        raise UserValueError(
            f"A check takes at most {_MOST_CELLS:,} cells; found {cells:,}, in "
            f"{series.timeline.size:,} rows. Check a part of the rows or of the sensors at a time, "
            f"or take longer steps with {option('resample')}."
        )
