"""The imputer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sortweave._arrays import Array
from sortweave._checks import check_fraction
from sortweave._errors import UserValueError
from sortweave._estimator import seed_of, under_prefix, with_prefix
from sortweave._impute._context import DEPTHS, MARGIN, Context, depths
from sortweave._impute._hiding import readings_to_hide
from sortweave._impute._long_gaps import across_outages, from_neighbors, in_outages, widened
from sortweave._impute._totals import Totals
from sortweave._ops.interpolation import interpolated
from sortweave._placement import cpu_by_default
from sortweave._series import (
    GRAPH_ARGUMENT,
    NETWORK_ARGUMENTS,
    QUANTILES,
    QUANTITY_ARGUMENTS,
    QUANTITY_ATTRIBUTES,
    EnsembleEstimator,
    Series,
    SeriesNet,
    Signals,
    TrainingPlan,
    WindowSplit,
    channel_units,
    fit_offsets,
    note_training_data,
    spread_evenly,
    spreads_of,
)
from sortweave._wording import option
from sortweave.data import Split
from sortweave.graphs import Graph
from sortweave.training import EarlyStopping, global_stream

_FEWEST_ROWS = 10
_USUAL_WINDOW = 13
# Of all batches together. More sensors teach as much in fewer steps.
_TRAINING_CELLS, _FEWEST_STEPS = 3_300_000, 750
_VALIDATION_STRETCHES = 8
_DIRECT_GAIN = 10  # a logarithm has far to go, at the rate that suits the other weights
_CALIBRATION_CELLS = 2**15
_ROWS_FOR_FREE = 64  # for each sensor. With fresh gaps in every batch, so many teach a free scheme


@dataclass(eq=False, repr=False)
class ReceptiveGraphImputer(TransformerMixin, EnsembleEstimator):
    __doc__ = f"""Fill the gaps of a series, from both sides in time and from the neighbours.

    A network of receptive graph layers corrects a linear interpolation. It learns from readings
    that it hides from itself, in the pattern of the series' own gaps.

    Args:
        {GRAPH_ARGUMENT}
        window: The rows that the network reads, with the one to fill in their middle. By default
            13. It also sees the ends of a gap that lie up to 24 rows further out.
        season: The rows after which the series repeats; 0 for none. By default it is found.
        {QUANTITY_ARGUMENTS}
        members: The networks to average.
        max_epochs: The most that each trains. A large series takes fewer.
        validation_fraction: The rows that choose the epoch to keep, and how wide the quantiles
            lie. With 0 it is the last epoch, and the training rows set the width.
        {NETWORK_ARGUMENTS}

    Attributes:
        graph_: The graph that the layers use. With a computed scheme, that of the chosen sources.
        window_, season_, scheme_: As given, or as found.
        {QUANTITY_ATTRIBUTES}
        sources_: A frame of each `sensor`'s chosen `source`s, and their `usefulness`.
        networks_: The torch modules. The names of their parts may change.
        history_: For each epoch, a dict of `member`, `epoch`, `loss` and `validation_loss`.

    Shapes:
        As for `ReceptiveGraphForecaster`.
    """

    graph: Any = None
    _: KW_ONLY
    window: int | None = None
    season: int | None = None
    quantities: Mapping[Any, str] | None = None
    limits: Mapping[Any, tuple[float | None, float | None]] | None = None
    members: int = 1
    max_epochs: int = 60
    validation_fraction: float = 0.05
    neighbors: int = 16
    layer: str = "learned"
    scheme: str = "auto"
    maps: int = 48
    blocks: int = 3
    kernel_size: int = 3
    owa_features: int = 0
    dropout: float = 0.0
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    batch_size: int = 32
    device: str = "cpu"
    deterministic: bool = True
    verbose: bool = False
    random_state: Any = None
    missing: str = "auto"

    def _check_options(self) -> None:
        super()._check_options()
        check_fraction("validation_fraction", self.validation_fraction)

    def _prepare(self, series: Series) -> Signals:
        if (rows := series.rows_with_readings) < _FEWEST_ROWS:
            raise UserValueError(
                f"Filling needs at least {_FEWEST_ROWS} rows with readings to learn from; found "
                f"{rows}. Give more rows."
            )
        if (self.window or 0) > max(2 * series.timeline.size, _USUAL_WINDOW):
            raise UserValueError(
                f"A window of {self.window:,} rows reaches past both ends of a series of "
                f"{series.timeline.size:,}. Give a shorter {option('window')}."
            )
        return self._fit_preprocessor(series, ahead=False).signals(series)

    def _note_data(self, signals: Signals) -> None:
        note_training_data(signals, fills=True)

    def _learn(self, signals: Signals) -> None:
        # Each signal brings its own inputs, and their steps together must not make spreads diverge.
        self._direct_gain = _DIRECT_GAIN / signals.values.shape[1]
        self._bridges = True  # gaps beyond its reach, which versions 1 and 2 left to the network
        rows, sensors = signals.series.rows_with_readings, len(signals.series.layout.sensors)
        self.window_, self.history_ = int(self.window or _USUAL_WINDOW), []
        self._usual_scheme = "free" if rows >= _ROWS_FOR_FREE * sensors else "computed"
        context = Context(signals, self.window_)
        splits = self._splits(context)
        steps = max(_FEWEST_STEPS, _TRAINING_CELLS / sensors / self.batch_size)
        epochs = min(math.ceil(steps * self.batch_size / splits["train"].size), self.max_epochs)
        schedule = {"epochs": int(epochs), "schedule": "one_cycle"}
        plan = TrainingPlan(splits, schedule, EarlyStopping(epochs))
        seed = seed_of(self.random_state)
        networks = [self._member(plan, seed, member) for member in range(self.members)]
        self._calibrate(context, networks, splits.get("validation", splits["train"]).steps, seed)
        with global_stream(seed, "evaluation", 1, torch.device("cpu")):
            self._totals = Totals.of(context, partial(self._outputs, networks), self._batch_steps)
        self.networks_ = networks

    @torch.no_grad()
    def _calibrate(
        self, context: Context, networks: Sequence[SeriesNet], steps: Tensor, seed: int
    ) -> None:
        """Set the quantiles from the errors in fresh gaps, over the spreads that were expected.

        Each depth in a gap has its own, since a network may not have learned how its errors grow.
        """
        wanted = max(_CALIBRATION_CELLS // len(self.preprocessor_.layout.sensors), 1)
        steps = spread_evenly(steps, wanted).repeat(math.ceil(wanted / len(steps)))
        errors = []
        with global_stream(seed, "evaluation", 0, torch.device("cpu")):
            for some in steps.split(self._batch_steps):
                whole, hidden = context.around(some), context.gaps_like_real(len(some))
                around = whole.masked_fill(hidden, torch.nan)
                x, base = context.network_inputs(around, some)
                change, log_spread = self._outputs(networks, x).chunk(2, 1)
                error = (whole[:, context.reach] - base - change) / spreads_of(log_spread)
                error = error.where(hidden[:, context.reach], torch.nan)
                at_depth = depths(around)[:, None] == torch.arange(DEPTHS)[:, None, None]
                errors.append(error[:, None].where(at_depth, torch.nan))
        self._offsets = fit_offsets(torch.cat(errors), QUANTILES)

    @property
    def _rows_read(self) -> int:
        return self.window_ + 2 * MARGIN

    def _splits(self, context: Context) -> dict[str, WindowSplit]:
        def validation_samples(steps: Tensor) -> Split:
            with torch.random.fork_rng([]):  # every epoch is judged on the same gaps
                torch.default_generator.manual_seed(int(steps[0]))
                return context.with_readings_hidden(steps, training=False)

        live = context.live
        place = (torch.arange(len(live)) * _VALIDATION_STRETCHES % len(live)) / len(live)
        held = place > 1 - self.validation_fraction
        splits = {
            "train": WindowSplit(live[~held], partial(context.with_readings_hidden, training=True))
        }
        if held.sum() >= _FEWEST_ROWS:
            splits["validation"] = WindowSplit(live[held], validation_samples)
        return splits

    def transform(self, series: Any) -> Any:
        """The same table with its gaps filled, and with every reading as it was."""
        own = self._read(series)
        return self._for_output(self._filled_tables(own)[0.5], own.given)

    def transform_quantiles(self, series: Any) -> dict[float, Any]:
        """A filled table for each of the quantiles 0.1, 0.5 and 0.9.

        They lie further apart in long gaps, they never cross, and the median is `transform`'s.
        """
        check_is_fitted(self)
        if self._offsets is None:
            raise UserValueError(
                "This imputer was stored without quantiles. Fit it again to get them."
            )
        return self._filled_tables(self._read(series))

    def _filled_tables(self, series: Series) -> dict[float, Any]:
        filled = self._filled(self._signals(series), series.timeline.steps)
        given, gaps = series.given, np.isnan(series.matrix)
        return {
            level: given.with_words(given.with_cells(gaps, series.on_rows(each)))
            for level, each in filled.items()
        }

    def score(self, series: Any, y: None = None) -> float:
        """Minus the mean absolute error on readings that it hides, so that higher is better.

        They are hidden in copies of the series' own gaps, the same for every model. Give it rows
        that the model was not fitted on. Several channels each count in their standard deviations.
        """
        whole = self._read(series)
        hidden = readings_to_hide(whole.matrix, seed=0)
        shown = whole.with_matrix(np.where(hidden, np.nan, whole.matrix))
        filled = self._filled(self._signals(shown), shown.timeline.steps[hidden.any(1)])[0.5]
        truth = whole.on_steps(np.where(hidden, whole.matrix, np.nan))
        errors = np.abs(whole.quantities.difference(filled, truth))
        return -float(np.nanmean(errors / channel_units(truth, whole.quantities)))

    @cpu_by_default()
    @torch.no_grad()
    def _filled(self, signals: Signals, wanted: Array) -> dict[float, Array]:
        """For each quantile, the series as (steps, channels, sensors), with estimates in the wanted
        steps' gaps."""
        series, quantities = signals.series, self.preprocessor_.quantities
        levels = np.array([0.5] if self._offsets is None else QUANTILES)
        context = Context(signals, self.window_)
        outages = in_outages(signals, context.reach) & self._bridges
        if outages.any() or quantities.where(lambda each: each.kind == "counter").any():
            wanted = np.arange(series.timeline.size)  # a fill depends on others
        estimates = self._estimates(context, torch.from_numpy(wanted), len(levels))
        if self._bridges:
            estimates = widened(estimates, signals, context.reach)
        if outages.any():
            estimates = across_outages(estimates, signals, outages, context.reach)
        estimates = self.preprocessor_.unscaled(estimates, signals.encoded)
        if self._offsets is not None:
            estimates = from_neighbors(estimates, signals, context.reach)
        found = estimates.numpy()
        order = np.argsort(levels != 0.5, kind="stable")  # the quantities take the median first
        filled = quantities.filled(found[order], levels[order], series.values, series.wall_times())
        return dict(zip(levels.tolist(), filled[order.argsort()], strict=True))

    def _estimates(self, context: Context, steps: Tensor, quantiles: int) -> Tensor:
        """The scaled signals for each quantile, with estimates in these steps' gaps."""
        scale, signals = self.preprocessor_.scale, context.signals
        estimates = torch.zeros(quantiles, *signals.values.shape)
        gaps = signals.values.isnan()
        steps = steps[(gaps & ~self.preprocessor_.spare_signals).flatten(1).any(1)[steps]]
        for some in filter(len, steps.split(self._batch_steps)):
            around = context.around(some)
            x, base = context.network_inputs(around, some)
            change = self._outputs(self.networks_, x)
            if self._offsets is not None:
                change, log_spread = change.chunk(2, 1)
                depth = depths(around).clamp(max=self._offsets.shape[1] - 1)  # version 2 has one
                offsets = self._offsets[:, depth, torch.arange(depth.shape[1])[:, None]]
                change = change + spreads_of(log_spread) * offsets
            found = scale.unwarp(base + change)
            if self._totals:
                found = self._totals.applied(self.preprocessor_, around, found)
            estimates[:, some] = found
        if (plain := ~scale.varies).any():
            estimates[:, :, plain] = interpolated(signals.values[None, :, plain]).values
        return torch.where(gaps, estimates, signals.values)

    def _pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        if self._totals:
            tensors |= with_prefix("totals.", self._totals._asdict())
        return super()._pack(tensors) | {"bridges": self._bridges, "direct_gain": self._direct_gain}

    def _unpack(self, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> None:
        self._direct_gain = content.get("direct_gain", _DIRECT_GAIN)
        super()._unpack(content, tensors, graph)
        self._bridges = content.get("bridges", False)
        totals = under_prefix("totals.", tensors)
        self._totals = Totals(**totals) if totals else None
