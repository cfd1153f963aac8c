"""The detector of faulty readings."""

import math
from typing import Any, Self, cast

import numpy as np
import pandas as pd
import torch
from sklearn.base import TransformerMixin
from torch import Tensor

from sortweave._checks import check_flag, check_positive
from sortweave._errors import UserValueError
from sortweave._notes import collected_notes, notify
from sortweave._placement import cpu_by_default
from sortweave._tasks import REGRESSION, Task
from sortweave._wording import option, quoted
from sortweave.data import InputSeries, Layout, Readings, RobustScale, Split, WindowSplit, scattered
from sortweave.estimators._base import seed_of
from sortweave.estimators._calibration import FEWEST_FOR_MEDIAN, Calibration
from sortweave.estimators._detector_network import DetectorNet, detector_inputs
from sortweave.estimators._encoding import check_angles, live_steps
from sortweave.estimators._faults import Inspection
from sortweave.estimators._series_base import (
    GRAPH_ARGUMENT,
    TRAINING_ARGUMENTS,
    SeriesEstimator,
    encoding_of,
    error_and_spread_loss,
    spreads_of,
)
from sortweave.estimators._sources import Sources
from sortweave.estimators._suspicion import Evidence, Norms, Signs, around
from sortweave.graphs import Array
from sortweave.training import EarlyStopping, TrainingTable, global_stream

_FEWEST_ROWS = 30
_TRAINING_STEPS = 300
_ROUNDS = 2  # of calibrating, each without the readings that the one before doubted
# From these scores on, a reading is not learned from; and is no source for others.
_DOUBTED, _DISTRUSTED = 1.3, 2.5
_BATCH_CELLS = 2**14
_BAND = math.log(5)  # in Laplace's spreads, to each side: it holds 80%


class ReceptiveGraphDetector(TransformerMixin, SeriesEstimator):
    __doc__ = f"""Find the faulty readings of a series, with no labels.

    An OWA layer estimates each sensor as an ordered average of what its sources say, so a broken
    one cannot mislead it. A receptive graph layer corrects that by the sources that agree. A
    reading is suspect if it stays far from the estimate, or if it jumps, is rough or repeats as the
    sensor's own past does not. The network learns nothing from readings that a median doubts.

    Args:
        {GRAPH_ARGUMENT}
        false_alarms: The share of sound readings that may be called faulty. It sets the threshold,
            and may be changed after the fit. Local events that look like faults come on top.
        season: The rows after which the series repeats; 0 for none. By default it is found.
        neighbors: Each sensor's sources, itself included: those that move most like it, with a
            given graph's edges favoured. Those that explain little of it are dropped.
        owa_features: The ordered averages to learn. With 0, the sources' mean stands in.
        ordered: If false, the averages do not sort the sources: a control for what OWA adds.
        kernel_size: The weights in the graph layer's pool.
        max_epochs: The most that it trains. A long series takes fewer.
        learning_rate, batch_size: For training, by Adam.
        {TRAINING_ARGUMENTS}

    Attributes:
        graph_, season_: As given, or as found.
        sources_: A frame of each `sensor`'s candidate `source`s, and their `usefulness`.
        networks_: The torch module, in a list. The names of its parts may change.
        history_: For each epoch, a dict of `epoch` and `loss`.

    Shapes:
        As for `ReceptiveGraphForecaster`. Each channel is checked against the same one of others.
    """

    def __init__(
        self,
        graph: Any = None,
        *,
        false_alarms: float = 0.005,
        season: int | None = None,
        neighbors: int = 11,
        owa_features: int = 3,
        ordered: bool = True,
        kernel_size: int = 3,
        max_epochs: int = 60,
        learning_rate: float = 0.01,
        batch_size: int = 32,
        device: str = "cpu",
        deterministic: bool = True,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.graph = graph
        self.false_alarms = false_alarms
        self.season = season
        self.neighbors = neighbors
        self.owa_features = owa_features
        self.ordered = ordered
        self.kernel_size = kernel_size
        self.max_epochs = max_epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.device = device
        self.deterministic = deterministic
        self.verbose = verbose
        self.random_state = random_state

    def _check_options(self, for_trials: bool = False) -> None:
        super()._check_options()
        check_positive(option("false_alarms"), self.false_alarms, 0.2)
        check_flag("ordered", self.ordered)

    @cpu_by_default()
    def fit(self, series: Any, y: None = None) -> Self:
        """Learn what is usual from a series, which may hold faults. `y` is not used."""
        self._check_options()
        given = InputSeries.of(series, "The series")
        check_rows(given)
        self.__dict__.pop("networks_", None)  # a fit that fails must not leave half of each
        readings = Readings.of(given, layout := Layout.of(given))
        with collected_notes(quiet=True):  # they speak of estimates that a detector does not make
            encoding = self._encode(readings, layout, ahead=False)
        self._scale = RobustScale.of(readings.values)
        x, places = self._scale.apply(readings.values), encoding.places_in_season(readings)
        ranked = cast(Sources, encoding.sources).ranked[:, : self.neighbors - 1]
        scores = torch.zeros_like(x)
        for _ in range(_ROUNDS):
            self._calibration = Calibration.of(_without(x, scores), ranked, places, encoding.season)
            usual = self._calibration.usual(places, len(x))
            evidence = self._by_median(x, self._trusted(x, scores), usual)
            scores = self._fit_norms(evidence, scores)
        network = self._trained(x, _without(x, scores), usual)
        outputs = self._outputs(network, x, usual)
        self._usual_spreads = spreads_of(outputs[:, 1]).median(0).values
        for _ in range(_ROUNDS):
            evidence = self._by_network(network, x, self._trusted(x, scores), usual)
            scores = self._fit_norms(evidence, scores)
        self.networks_ = [network]
        self._note_limits(readings)
        return self

    def _fit_norms(self, evidence: Evidence, earlier_scores: Tensor) -> Tensor:
        """Learn the norms from the readings that were not doubted, and score all anew."""
        signs = Signs.of(evidence)
        self._norms = Norms.of(signs, self._calibration, earlier_scores < _DISTRUSTED)
        return self._norms.scores(signs, self._calibration)

    def _trusted(self, x: Tensor, scores: Tensor) -> Tensor:
        """The readings that may serve as sources. With two sources, a broken one casts doubt on the
        sound ones too, so only the most suspect is dropped. With one, nothing tells which it is."""
        calibration = self._calibration
        worst = calibration.of_sources(scores, lambda theirs: theirs.nan_to_num().amax(1))
        clear = (calibration.counts >= FEWEST_FOR_MEDIAN) | (
            (calibration.counts > 1) & (scores > worst)
        )
        return x.masked_fill((scores > _DISTRUSTED) & clear, torch.nan)

    def _by_median(self, x: Tensor, sources: Tensor, usual: Tensor) -> Evidence:
        estimates = self._calibration.sources_median(sources)
        estimates = estimates.where(~estimates.isnan(), usual)
        return Evidence(x, estimates, torch.ones_like(x), self._checked(sources))

    def _by_network(
        self, network: DetectorNet, x: Tensor, sources: Tensor, usual: Tensor
    ) -> Evidence:
        estimates, log_spreads = self._outputs(network, sources, usual).unbind(1)
        spreads = spreads_of(log_spreads) / self._usual_spreads
        return Evidence(x, estimates, spreads, self._checked(sources))

    def _checked(self, sources: Tensor) -> Tensor:
        present = self._calibration.of_sources(sources, lambda theirs: (~theirs.isnan()).any(1))
        return present | (self._calibration.counts == 0)

    @torch.no_grad()
    def _outputs(self, network: DetectorNet, sources: Tensor, usual: Tensor) -> Tensor:
        batches = torch.arange(len(sources)).split(max(1, _BATCH_CELLS // sources.shape[1]))
        inputs = (detector_inputs(self._calibration, sources, usual, each) for each in batches)
        return torch.cat(list(map(network, inputs)))

    def _network(self) -> DetectorNet:
        return DetectorNet(
            self._calibration,
            owa_features=int(self.owa_features),
            ordered=bool(self.ordered),
            kernel_size=int(self.kernel_size),
        ).float()

    def _trained(self, x: Tensor, sound: Tensor, usual: Tensor) -> DetectorNet:
        """It reads the faults too, so that it learns to withstand them, but never estimates one."""
        targets, seed = sound.where(self._checked(x), torch.nan), seed_of(self.random_state)

        def samples(steps: Tensor) -> Split:
            return Split(detector_inputs(self._calibration, x, usual, steps), targets[steps, None])

        split = WindowSplit(live_steps(x), samples)
        with global_stream(seed, "initialization", 0, torch.device("cpu")):
            network = self._network()
        epochs = int(
            min(math.ceil(_TRAINING_STEPS * self.batch_size / split.size), self.max_epochs)
        )
        self.history_ = self._train(
            network,
            Task(REGRESSION, (2, x.shape[1]), error_and_spread_loss, ()),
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

    def _note_limits(self, readings: Readings) -> None:
        layout, varies = self._encoding.layout, self._encoding.scale.varies.numpy()
        counts = self._calibration.counts.view(varies.shape).numpy()
        if note := readings.timeline.breaks:
            notify(note)
        check_angles(layout, readings.values)
        if names := layout.names(~varies):
            notify(
                f"The readings of {quoted(names)} are absent or never vary, so they may be stuck, "
                "and could not be checked."
            )
        if names := layout.names(varies & (counts == 0)):
            notify(
                f"No other sensor explains {quoted(names)}. Such a sensor is checked against its "
                "own past only, so a real event there may be taken for a fault."
            )
        if names := layout.names(varies & (counts == 1)):
            notify(
                f"Only one other sensor explains {quoted(names)}. Where the two disagree, either "
                "may be the faulty one."
            )

    def fault_scores(self, series: Any) -> Any:
        """The same table with a score for each reading, and NaN where there is none.

        Higher is more suspect, on one scale for all columns. About one sound reading in ten to the
        power of a score would reach it, so 3 is one in a thousand.
        """
        found = inspection_of(self, series)
        return _like_given(found.readings, found.scores)

    def faults(self, series: Any) -> pd.DataFrame:
        """A row for each fault, the most suspect first.

        The columns are `sensor`, `channel`, the first and last time as `start` and `end`, `kind`,
        `size`, the highest `score`, and the number of `readings`. The kind is "spike", "stuck",
        "offset", "gain", "drift" or "noise". The size is in the readings' units: how far they
        typically lie above the estimate; for a drift, at its end; for noise, its deviation.
        """
        return inspection_of(self, series).faults(self._encoding.layout)

    def transform(self, series: Any) -> Any:
        """The same table, with NaN for the readings of each fault."""
        found = inspection_of(self, series)
        faulty = np.asarray(_like_given(found.readings, found.faulty())).astype(bool)
        given = found.readings.given
        cleaned = (
            np.where(faulty, np.nan, given.source)
            if isinstance(given.source, np.ndarray)
            else given.source.mask(faulty)
        )
        return self._for_output(cleaned, given)

    @cpu_by_default()
    def _inspect(self, readings: Readings) -> Inspection:
        check_positive("false_alarms", self.false_alarms, 0.2)
        x, calibration = self._scale.apply(readings.values), self._calibration
        usual = calibration.usual(self._encoding.places_in_season(readings), len(x))
        scores = torch.zeros_like(x)
        for _ in range(_ROUNDS):
            evidence = self._by_network(self.networks_[0], x, self._trusted(x, scores), usual)
            scores = self._norms.scores(signs := Signs.of(evidence), calibration)
        threshold = -math.log10(self.false_alarms)
        reach = _BAND * evidence.spreads * self._usual_spreads

        def shaped(values: Tensor) -> Array:
            return values.reshape(readings.values.shape).numpy()

        return Inspection(
            readings=readings,
            scores=shaped(scores),
            threshold=threshold,
            estimates=shaped(self._scale.undo(evidence.estimates)),
            low=shaped(self._scale.undo(evidence.estimates - reach)),
            high=shaped(self._scale.undo(evidence.estimates + reach)),
            around=shaped(self._scale.undo(around(x))),
            stuck=shaped(self._norms.stuck(signs, calibration) >= threshold),
        )


def inspection_of(model: ReceptiveGraphDetector, series: Any) -> Inspection:
    return model._inspect(encoding_of(model).read(series, "The series"))


def calibration_of(model: ReceptiveGraphDetector) -> tuple[RobustScale, Calibration]:
    """A fitted detector's scale and its lines from each source, for baselines to share."""
    return model._scale, model._calibration


def check_rows(given: InputSeries) -> None:
    if (rows := given.rows_with_readings) < _FEWEST_ROWS:
        raise UserValueError(
            f"Checking needs at least {_FEWEST_ROWS} rows with readings, to learn what is usual; "
            f"found {rows}. Give more rows."
        )


def _without(x: Tensor, scores: Tensor) -> Tensor:
    return x.masked_fill(scores > _DOUBTED, torch.nan)


def _like_given(readings: Readings, values: Array) -> Any:
    """Values of (steps, channels, sensors), in the rows and columns of the user's own table."""
    matrix, _ = scattered(values[readings.timeline.steps], readings.places)
    source = readings.given.source
    if isinstance(source, np.ndarray):
        return matrix.reshape(source.shape)
    return pd.DataFrame(matrix, source.index, source.columns)
