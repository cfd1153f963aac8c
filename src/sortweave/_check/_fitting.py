"""Fitting the neighbours' test, before and after its network trains."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._check._calibration import Calibration
from sortweave._check._clocks import Clocks, lasting
from sortweave._check._disagreements import with_usual_errors
from sortweave._check._events import Events
from sortweave._check._habits import Habits
from sortweave._check._neighbors import (
    SUSPECT,
    UNTRUSTED,
    Neighbors,
    Scaled,
    excused,
    first_statistics,
    has_sources,
    in_scale,
    outputs,
    trusted,
)
from sortweave._check._network import DetectorNet, detector_inputs
from sortweave._check._signals import Signals, resolutions, signal_groups
from sortweave._check._statistics import Evidence, Norms, Pools, statistics_of
from sortweave._quantities import Quantities
from sortweave._series import Scale, Series, WindowSplit, live_steps, median, spread_evenly
from sortweave.data import Split

_ROUNDS = 2  # of calibrating, each without the readings that the one before found suspect


class FirstPass(NamedTuple):
    """What the sources' plain median makes of a sample. Tensors are (steps, signals by sensors)."""

    scale: Scale
    calibration: Calibration
    norms: Norms
    scaled: Scaled
    scores: Tensor
    pools: Pools
    clocks: Clocks

    @classmethod
    def of(
        cls,
        series: Series,
        sample: Signals,
        agreed: Array,
        *,
        habits: Sequence[Habits],
        ranked: Tensor,
        places: Tensor | None,
        season: int | None,
    ) -> Self:
        """`agreed` is the sample without what is already in doubt."""
        scale, numbers = Scale.of(agreed).robust(agreed), signal_groups(series)
        pools = _pools(series, numbers, resolutions(series, habits, scale))
        x, resting = in_scale(scale, sample.values), torch.from_numpy(sample.resting).flatten(1)
        doubted = torch.from_numpy(np.isnan(agreed)).flatten(1) & ~x.isnan()
        scores = torch.zeros_like(x)
        for _ in range(_ROUNDS):
            scores = scores.masked_fill(doubted, torch.inf)
            calibration = Calibration.of(_sound(x, scores), ranked, numbers, places, season)
            scaled = Scaled(x, calibration.usual(places, len(x)), resting)
            medians = calibration.sources_median(x)
            clocks = Clocks.of(x, medians, season)
            lagging = _lasting(clocks.lagging(x, medians), season)
            statistics = first_statistics(calibration, scaled, medians)
            norms = Norms.of(_trusted(statistics, scores), calibration, pools)
            scores = norms.scores(statistics, calibration).masked_fill(lagging, torch.inf)
        return cls(scale, calibration, norms, scaled, scores, pools, clocks)

    def training_split(self, most_rows: int) -> WindowSplit:
        """The network reads the suspect readings too, so that it learns to withstand them, but it
        never estimates one."""
        (x, usual, _), calibration = self.scaled, self.calibration
        targets = _sound(x, self.scores).where(has_sources(calibration, x), torch.nan)

        def samples(steps: Tensor) -> Split:
            return Split(detector_inputs(calibration, x, usual, steps), targets[steps, None])

        return WindowSplit(spread_evenly(live_steps(x), most_rows), samples)

    def completed(self, network: DetectorNet) -> tuple[Neighbors, Evidence, Tensor]:
        """The fitted test; and for the sample, what the network says and the scores."""
        scaled, calibration = self.scaled, self.calibration
        sources = trusted(calibration, scaled.x, self.scores)
        estimates, spreads = outputs(network, calibration, sources, scaled.usual)
        usual_spreads = median(spreads.masked_fill(scaled.resting, torch.nan), 0).nan_to_num(1)
        checked = has_sources(calibration, sources)
        evidence = Evidence(scaled.x, estimates, spreads / usual_spreads, checked)
        rest, _ = excused(evidence, scaled.resting, calibration)
        statistics = statistics_of(rest, sources, calibration)
        scores = self.scores
        for _ in range(_ROUNDS):
            norms = Norms.of(_trusted(statistics, scores), calibration, self.pools)
            scores = norms.scores(statistics, calibration)
        neighbors = Neighbors(
            self.scale, calibration, network, usual_spreads, self.norms, norms, self.clocks
        )
        return neighbors, evidence, scores.masked_fill(scaled.resting, torch.nan)


def with_error_habits(
    habits: Sequence[Habits],
    quantities: Quantities,
    neighbors: Neighbors,
    evidence: Evidence,
    scores: Tensor,
) -> list[Habits]:
    """The habits, with how far each column usually lies from its estimate, in its own units."""
    readings, estimates = (
        neighbors.in_units(each, quantities).reshape(len(each), *quantities.codes.shape)
        for each in (evidence.readings, evidence.estimates)
    )
    errors = quantities.difference(readings, estimates).reshape(len(readings), -1)
    sound, checked = (
        quantities.first_signals(each.view(len(each), -1, readings.shape[2]).numpy()).reshape(
            errors.shape
        )
        for each in (scores < UNTRUSTED, evidence.checked & ~evidence.readings.isnan())
    )
    signals, sensors = readings.reshape(errors.shape).T, readings.shape[2]
    events = Events.of(signals, len(errors), habits, neighbors.peers(quantities))
    counts = quantities.first_signals(neighbors.calibration.counts.view(-1, sensors).numpy())
    found = []
    for place, own in enumerate(habits):
        quantity = quantities[divmod(place, sensors)]
        explained = events.explain(place, errors[:, place], quantity)
        seen = (each[checked[:, place]] for each in (errors[:, place], sound[:, place], explained))
        found.append(with_usual_errors(own, quantity, *seen, has_sources=counts.flat[place] > 0))
    return found


def _pools(series: Series, groups: Tensor, resolutions: Tensor) -> Pools:
    """In units of their own spreads, all levels and amounts share their norms. What may jump, as
    rain and directions may, errs in another way, so each such group stays apart."""
    by_column = series.quantities.where(lambda each: each.jumps)
    jumps = torch.from_numpy(by_column[series.quantities.channel_of_signal]).flatten()
    numbers = groups.where(jumps, -1)
    members = [(numbers == each).nonzero()[:, 0] for each in numbers.unique()]
    return Pools(members, resolutions / 2, jumps)


def _lasting(lagging: Tensor, season: int | None) -> Tensor:
    found = torch.zeros_like(lagging, dtype=torch.bool)
    for column in lagging.any(0).nonzero()[:, 0]:
        found[lasting(lagging[:, column].numpy() != 0, season), column] = True
    return found


def _sound(x: Tensor, scores: Tensor) -> Tensor:
    return x.masked_fill(scores > SUSPECT, torch.nan)


def _trusted(statistics: Tensor, scores: Tensor) -> Tensor:
    return statistics.masked_fill(scores > UNTRUSTED, torch.nan)
