"""Comparing each sensor with its sources: an estimate for each reading, and how unusual it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from sortweave._arrays import Array
from sortweave._check._calibration import FEWEST_FOR_MEDIAN, Calibration
from sortweave._check._clocks import Clocks
from sortweave._check._network import DetectorNet, detector_inputs
from sortweave._check._runs import TRAVEL_ROWS
from sortweave._check._signals import Signals
from sortweave._check._statistics import (
    WIDTHS,
    Evidence,
    Norms,
    statistics_of,
)
from sortweave._estimator import under_prefix, with_prefix
from sortweave._quantities import Quantities
from sortweave._series import Scale, running_median, spreads_of

# From these scores on, a reading is not learned from; and is no source for others.
SUSPECT, UNTRUSTED = 1.3, 2.5
# A score depends on no row that is further off: each of two passes reads half of its widest window
# to each side, of errors that were themselves compared with the rows around them.
REACH = 2 * (WIDTHS[-1] // 2 + WIDTHS[-2] // 2 + TRAVEL_ROWS + 2)
_PIECE_CELLS, _BATCH_CELLS = 2**19, 2**14
_LOUD, _AUDIBLE = 6, 2  # in usual errors: an event that bears witness, and one that needs it
_FAINTER = 3  # so many times as faint may a witness be

Builder = Callable[[Calibration], DetectorNet]


class Scaled(NamedTuple):
    """Each is (steps, signals by sensors), with a usual deviation of about 1."""

    x: Tensor
    usual: Tensor  # at that place in the season
    resting: Tensor


class Comparison(NamedTuple):
    """Each is (steps, columns). Estimates are in the user's units, and a counter's are of rises."""

    scores: Array
    estimates: Array
    compared: Array  # a source had a reading
    outvoted: Array  # several had, and the reading lies well outside what they all say
    travelling: Array  # it is part of an event that its sources see too, a little earlier or later
    lagging: Array  # 1 where the readings around it are late, and -1 where they are early


@dataclass
class Neighbors:
    """A first pass, by the sources' median, finds those that the network must do without."""

    scale: Scale
    calibration: Calibration
    network: DetectorNet
    usual_spreads: Tensor
    first_norms: Norms
    norms: Norms
    clocks: Clocks

    def compare(
        self, signals: Signals, places: Tensor | None, quantities: Quantities
    ) -> Comparison:
        """In pieces that overlap by `REACH`, so the result is that of the whole at once."""
        size, rows = len(signals.values), max(_PIECE_CELLS // signals.values[0].size, 4 * REACH)
        kinds = (np.float32, float, bool, bool, bool, np.int8)
        found = Comparison(*(np.empty((size, quantities.codes.size), each, "F") for each in kinds))
        rows = -(-size // max(round(size / rows), 1))
        for start in range(0, size, rows):
            read = slice(max(start - REACH, 0), start + rows + REACH)
            scaled = self.scaled(signals.take(read), None if places is None else places[read])
            piece = self.comparison(scaled, quantities)
            for whole, part in zip(found, piece, strict=True):
                whole[start : start + rows] = part[start - read.start :][:rows]
        return found

    def scaled(self, signals: Signals, places: Tensor | None) -> Scaled:
        usual = self.calibration.usual(places, len(signals.values))
        resting = torch.from_numpy(signals.resting).flatten(1)
        return Scaled(in_scale(self.scale, signals.values), usual, resting)

    def first_scores(self, scaled: Scaled, medians: Tensor) -> Tensor:
        statistics = first_statistics(self.calibration, scaled, medians)
        return self.first_norms.scores(statistics, self.calibration)

    def evidence(self, scaled: Scaled, earlier_scores: Tensor) -> tuple[Evidence, Tensor]:
        """What the network says, and the readings that it read."""
        sources = trusted(self.calibration, scaled.x, earlier_scores)
        estimates, spreads = outputs(self.network, self.calibration, sources, scaled.usual)
        checked = has_sources(self.calibration, sources)
        return Evidence(scaled.x, estimates, spreads / self.usual_spreads, checked), sources

    def comparison(self, scaled: Scaled, quantities: Quantities) -> Comparison:
        medians = self.calibration.sources_median(scaled.x)
        evidence, sources = self.evidence(scaled, self.first_scores(scaled, medians))
        rest, travelling = excused(evidence, scaled.resting, self.calibration)
        scores = self.norms.scores(statistics_of(rest, sources, self.calibration), self.calibration)
        compared = evidence.checked & (self.calibration.counts > 0)
        outvoted = _outvoted(evidence, sources, self.calibration)
        marks = (scores, compared, outvoted, travelling, self.clocks.lagging(scaled.x, medians))
        by_column = [highest_of_signals(each, quantities) for each in marks]
        estimates = self.in_units(evidence.estimates, quantities)
        return Comparison(by_column[0], estimates, *by_column[1:])

    def in_units(self, scaled: Tensor, quantities: Quantities) -> Array:
        """From (steps, signals by sensors) to (steps, columns)."""
        signals = self.scale.undo(scaled.unflatten(1, self.scale.unit.shape)).numpy()
        return quantities.decode(signals[None], np.array([0.5])).reshape(len(scaled), -1)

    def peers(self, quantities: Quantities) -> list[Array]:
        """For each column, the candidates for its sources, as columns too."""
        channels, sensors = quantities.codes.shape
        sources, offered = (
            quantities.first_signals(each.view(len(each), -1, sensors).numpy())
            for each in (self.calibration.sources, ~self.calibration.error.isnan())
        )
        places = sources % sensors + sensors * np.arange(channels)[:, None]
        return [places[:, c, s][offered[:, c, s]] for c, s in np.ndindex(channels, sensors)]

    def pack(self, tensors: dict[str, Tensor]) -> None:
        pack_estimates(tensors, self.scale, self.calibration, self.usual_spreads)
        tensors |= with_prefix("first_norms.", self.first_norms._asdict())
        tensors |= with_prefix("norms.", self.norms._asdict())
        tensors |= with_prefix("clocks.", self.clocks._asdict())

    @classmethod
    def unpack(cls, tensors: dict[str, Tensor], plain_scale: Scale, build: Builder) -> Self:
        return cls(
            *unpack_estimates(tensors, plain_scale, build),
            Norms(**under_prefix("first_norms.", tensors)),
            Norms(**under_prefix("norms.", tensors)),
            Clocks(**under_prefix("clocks.", tensors)),
        )


def pack_estimates(
    tensors: dict[str, Tensor], scale: Scale, calibration: Calibration, usual_spreads: Tensor
) -> None:
    """All that estimates need beside the network, which the estimator stores."""
    robust = {name: getattr(scale, name).flatten() for name in ("bend", "center", "unit")}
    tensors |= with_prefix("robust_scale.", robust)
    tensors |= with_prefix("calibration.", calibration._asdict())
    tensors["usual_spreads"] = usual_spreads


def unpack_estimates(
    tensors: dict[str, Tensor], plain_scale: Scale, build: Builder
) -> tuple[Scale, Calibration, DetectorNet, Tensor]:
    robust, sensors = under_prefix("robust_scale.", tensors), plain_scale.unit.shape[1]
    scale = plain_scale._replace(**{name: each.view(-1, sensors) for name, each in robust.items()})
    network = build(calibration := Calibration(**under_prefix("calibration.", tensors)))
    network.eval().load_state_dict(under_prefix("networks.0.", tensors))
    return scale, calibration, network, tensors["usual_spreads"]


def in_scale(scale: Scale, signals: Array) -> Tensor:
    return scale.apply(signals).flatten(1).clamp(-1e6, 1e6)


def first_statistics(calibration: Calibration, scaled: Scaled, medians: Tensor) -> Tensor:
    """The statistics, with the sources' plain median for an estimate."""
    checked = ~medians.isnan()
    estimates = medians.where(checked, scaled.usual)
    checked |= calibration.counts == 0
    evidence = Evidence(scaled.x, estimates, torch.ones_like(estimates), checked)
    evidence, _ = excused(evidence, scaled.resting, calibration)
    return statistics_of(evidence, scaled.x, calibration)


@torch.no_grad()
def outputs(
    network: DetectorNet, calibration: Calibration, sources: Tensor, usual: Tensor
) -> tuple[Tensor, Tensor]:
    """The estimates, and the errors to expect."""
    batches = torch.arange(len(sources)).split(max(1, _BATCH_CELLS // sources.shape[1]))
    found = torch.cat([network(detector_inputs(calibration, sources, usual, b)) for b in batches])
    return found[:, 0], spreads_of(found[:, 1])


def trusted(calibration: Calibration, x: Tensor, scores: Tensor) -> Tensor:
    """The readings that may serve as sources. With two sources, a broken one casts doubt on the
    sound ones too, so only the most suspect is dropped. With one, nothing tells which it is."""
    worst = calibration.of_sources(scores, lambda found: found.nan_to_num().amax(1))
    counts = calibration.counts
    clear = (counts >= FEWEST_FOR_MEDIAN) | ((counts > 1) & (scores > worst))
    return x.masked_fill((scores > UNTRUSTED) & clear, torch.nan)


def has_sources(calibration: Calibration, sources: Tensor) -> Tensor:
    """Where a source has a reading; and everywhere, for a column that needs none."""
    present = calibration.of_sources(sources, lambda found: (~found.isnan()).any(1))
    return present | (calibration.counts == 0)


def excused(
    evidence: Evidence, resting: Tensor, calibration: Calibration
) -> tuple[Evidence, Tensor]:
    """The evidence without the errors of rests and of events that travel; and where those
    travel."""
    readings = evidence.readings.masked_fill(resting, torch.nan)
    errors = readings - evidence.estimates
    passing = errors - running_median(errors, WIDTHS[-2]).nan_to_num()
    travelling = _witnessed(passing.nan_to_num(), calibration)
    estimates = evidence.estimates + passing.where(travelling, 0)
    return evidence._replace(readings=readings, estimates=estimates), travelling


def _witnessed(passing: Tensor, calibration: Calibration) -> Tensor:
    """The passing errors that two candidate sources make too, within some rows and on the same
    side. A flood does that as it travels down a river, and a broken sensor does not."""
    usual, found = calibration.error[0].nan_to_num(1), torch.zeros_like(passing, dtype=torch.bool)
    if len(calibration.sources) < 2:
        return found
    peers = ~calibration.error.isnan()
    for errors in (passing, -passing):
        loud = errors.where(errors > _LOUD * usual, 0).numpy()
        nearby = torch.from_numpy(ndimage.maximum_filter1d(loud, 2 * TRAVEL_ROWS + 1, axis=0))
        steps, columns = (errors > _AUDIBLE * usual).nonzero().T
        heard = nearby[steps, calibration.sources[:, columns]] * peers[:, columns]
        witnessed = (_FAINTER * heard > errors[steps, columns]).sum(0) >= 2
        found[steps[witnessed], columns[witnessed]] = True
    return found


def _outvoted(evidence: Evidence, sources: Tensor, calibration: Calibration) -> Tensor:
    """Where two sources or more have a reading, and none of them is as near to this one as to the
    estimate. Only readings that are clearly off are looked at."""
    errors, found = evidence.readings - evidence.estimates, torch.zeros_like(evidence.checked)
    steps, columns = (errors.abs() > _AUDIBLE * calibration.error[0]).nonzero().T
    said = sources[steps, calibration.sources[:, columns]]
    said = said * calibration.slope[:, columns] + calibration.intercept[:, columns]
    shares = (said - evidence.estimates[steps, columns]) / errors[steps, columns]
    against, agreeing = (shares < 0.5).sum(0), (shares >= 0.5).sum(0)
    found[steps, columns] = against >= 2 + 4 * agreeing
    return found


def highest_of_signals(values: Tensor, quantities: Quantities) -> Array:
    """From (steps, signals by sensors) to (steps, columns)."""
    channels = quantities.channel_of_signal
    by_signal = values.numpy().reshape(len(values), len(channels), -1)
    by_channel = [by_signal[:, channels == each].max(1) for each in np.unique(channels)]
    return np.concatenate(by_channel, 1)
