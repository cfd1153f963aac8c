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
from sortweave._check._calibration import FEWEST_FOR_MEDIAN, Calibration
from sortweave._check._faults import Inspection
from sortweave._check._network import DetectorNet, detector_inputs
from sortweave._check._statistics import Evidence, Norms, TestStatistics, around
from sortweave._checks import check_flag, check_positive
from sortweave._errors import UserValueError
from sortweave._estimator import seed_of, under_prefix, with_prefix
from sortweave._notes import notify
from sortweave._placement import cpu_by_default
from sortweave._series import (
    GRAPH_ARGUMENT,
    QUANTITY_ARGUMENTS,
    QUANTITY_ATTRIBUTES,
    TRAINING_ARGUMENTS,
    Series,
    SeriesEstimator,
    WindowSplit,
    error_and_spread_loss,
    live_steps,
    note_breaks,
    note_directions,
    spreads_of,
)
from sortweave._tasks import REGRESSION, Task
from sortweave._wording import option, quoted
from sortweave.data import Split
from sortweave.graphs import Graph, with_edges
from sortweave.training import EarlyStopping, TrainingTable, global_stream

_FEWEST_ROWS = 30
_TRAINING_STEPS = 300
_ROUNDS = 2  # of calibrating, each without the readings that the one before found suspect
# From these scores on, a reading is not learned from; and is no source for others.
_SUSPECT, _UNTRUSTED = 1.3, 2.5
_BATCH_CELLS = 2**14
_BAND = math.log(5)  # in Laplace's spreads, to each side: it holds 80%


class _Calibrated(NamedTuple):
    """A training series before the network. Each tensor is (steps, columns)."""

    series: Series
    x: Tensor
    usual: Tensor
    scores: Tensor  # by the sources' median


@dataclass(eq=False, repr=False)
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
        {QUANTITY_ARGUMENTS}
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

    def _prepare(self, series: Series) -> _Calibrated:
        check_rows(series)
        preprocessor = self._fit_preprocessor(series, ahead=False)
        self._scale = preprocessor.scale.robust(series.values)
        x, places = self._scaled(series), preprocessor.places_in_season(series)
        ranked, scores = preprocessor.sources.ranked[:, : self.neighbors - 1], torch.zeros_like(x)
        for _ in range(_ROUNDS):
            sound = _without_suspects(x, scores)
            self._calibration = Calibration.of(sound, ranked, places, preprocessor.season)
            usual = self._calibration.usual(places, len(x))
            scores = self._fit_norms(self._by_median(x, self._trusted(x, scores), usual), scores)
        return _Calibrated(series, x, usual, scores)

    def _learn(self, prepared: _Calibrated) -> None:
        _, x, usual, scores = prepared
        network = self._trained(x, _without_suspects(x, scores), usual)
        outputs = self._outputs(network, x, usual)
        self._usual_spreads = spreads_of(outputs[:, 1]).median(0).values
        for _ in range(_ROUNDS):
            evidence = self._by_network(network, x, self._trusted(x, scores), usual)
            scores = self._fit_norms(evidence, scores)
        self.networks_ = [network]

    def _scaled(self, series: Series) -> Tensor:
        """The readings as (steps, columns), with a usual deviation of about 1."""
        return self._scale.apply(series.values).flatten(1).clamp(-1e6, 1e6)

    @property
    def graph_(self) -> Graph:
        sensors, calibration = len(self.preprocessor_.layout.sensors), self._calibration
        slots, columns = calibration.slope.isfinite().nonzero().T
        used = torch.stack([calibration.sources[slots, columns], columns]) % sensors
        edges = torch.cat([used, torch.arange(sensors, device="cpu").expand(2, -1)], 1)
        return self.preprocessor_.named(with_edges(self.preprocessor_.sources.correlated, edges))

    def _fit_norms(self, evidence: Evidence, earlier_scores: Tensor) -> Tensor:
        """Learn the norms from the readings that were not suspect, and score all anew."""
        statistics = TestStatistics.of(evidence)
        self._norms = Norms.of(statistics, self._calibration, earlier_scores < _UNTRUSTED)
        return self._norms.scores(statistics, self._calibration)

    def _trusted(self, x: Tensor, scores: Tensor) -> Tensor:
        """The readings that may serve as sources. With two sources, a broken one casts doubt on the
        sound ones too, so only the most suspect is dropped. With one, nothing tells which it is."""
        calibration = self._calibration
        worst = calibration.of_sources(scores, lambda found: found.nan_to_num().amax(1))
        clear = (calibration.counts >= FEWEST_FOR_MEDIAN) | (
            (calibration.counts > 1) & (scores > worst)
        )
        return x.masked_fill((scores > _UNTRUSTED) & clear, torch.nan)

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
        present = self._calibration.of_sources(sources, lambda found: (~found.isnan()).any(1))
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

    def _note_data(self, prepared: _Calibrated) -> None:
        series, layout = prepared.series, self.preprocessor_.layout
        varies = self.preprocessor_.scale.varies.numpy()
        counts = self._calibration.counts.view(varies.shape).numpy()
        note_breaks(series)
        note_directions(layout, series.values)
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
        found = self._inspect(own := self._read(series))
        return own.given.wrap(own.on_rows(found.scores), own.given.index)

    def faults(self, series: Any) -> pd.DataFrame:
        """A row for each fault, the most suspect first.

        The columns are `sensor`, `channel`, the first and last time as `start` and `end`, `kind`,
        `size`, the highest `score`, and the number of `readings`. The kind is "spike", "stuck",
        "offset", "gain", "drift" or "noise". The size is in the readings' units: how far they
        typically lie above the estimate; for a drift, at its end; for noise, its deviation.
        """
        return self._inspect(self._read(series)).faults()

    def transform(self, series: Any) -> Any:
        """The same table, with NaN for the readings of each fault and the codes for missing."""
        found = self._inspect(own := self._read(series))
        emptied = own.on_rows(found.faulty()) | np.isnan(own.matrix)
        return self._for_output(own.given.with_cells(emptied, np.nan), own.given)

    @cpu_by_default()
    def _inspect(self, series: Series) -> Inspection:
        check_positive("false_alarms", self.false_alarms, 0.2)
        x, calibration = self._scaled(series), self._calibration
        usual = calibration.usual(self.preprocessor_.places_in_season(series), len(x))
        scores = torch.zeros_like(x)
        for _ in range(_ROUNDS):
            evidence = self._by_network(self.networks_[0], x, self._trusted(x, scores), usual)
            scores = self._norms.scores(statistics := TestStatistics.of(evidence), calibration)
        threshold = -math.log10(self.false_alarms)
        reach = _BAND * evidence.spreads * self._usual_spreads

        def shaped(values: Tensor) -> Array:
            return values.reshape(series.values.shape).numpy()

        def in_units(scaled: Tensor) -> Array:
            return self._scale.undo(scaled.reshape(series.values.shape)).numpy()

        return Inspection(
            series=series,
            scores=shaped(scores),
            threshold=threshold,
            estimates=in_units(evidence.estimates),
            low=in_units(evidence.estimates - reach),
            high=in_units(evidence.estimates + reach),
            around=in_units(around(x)),
            stuck=shaped(self._norms.stuck(statistics, calibration) >= threshold),
        )

    def _pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        scale = {name: getattr(self._scale, name).flatten() for name in ("bend", "center", "unit")}
        tensors |= with_prefix("robust_scale.", scale)
        tensors |= with_prefix("calibration.", self._calibration._asdict())
        tensors |= with_prefix("norms.", self._norms._asdict())
        tensors["usual_spreads"] = self._usual_spreads
        return super()._pack(tensors) | {"detector": True}

    def _unpack(self, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> None:
        super()._unpack(content, tensors, graph)
        scale, robust = self.preprocessor_.scale, under_prefix("robust_scale.", tensors)
        self._scale = scale._replace(**{k: each.view_as(scale.unit) for k, each in robust.items()})
        self._calibration = Calibration(**under_prefix("calibration.", tensors))
        self._norms = Norms(**under_prefix("norms.", tensors))
        self._usual_spreads = tensors["usual_spreads"]
        self.networks_ = [self._network().eval()]
        self.networks_[0].load_state_dict(under_prefix("networks.0.", tensors))


def check_rows(series: Series) -> None:
    if (rows := series.rows_with_readings) < _FEWEST_ROWS:
        raise UserValueError(
            f"Checking needs at least {_FEWEST_ROWS} rows with readings, to learn what is usual; "
            f"found {rows}. Give more rows."
        )


def _without_suspects(x: Tensor, scores: Tensor) -> Tensor:
    return x.masked_fill(scores > _SUSPECT, torch.nan)
