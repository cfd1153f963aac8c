"""What a study's complete runs show."""

import math
import statistics
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType

from sortweave.studies import _paired, _statistics
from sortweave.studies._folder import DIVERGED, FINISHED, Outcome
from sortweave.studies._manifest import Entry, Manifest

BETTER, WORSE = "better", "worse"
UNDECIDED, TOO_FEW = "no detectable difference", "too few runs"


@dataclass(frozen=True, eq=False)
class Sample:
    """A variant's runs. One without a score ranks last."""

    entry: Entry
    outcomes: list[Outcome]
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.entry.name

    @cached_property
    def measured(self) -> list[float]:
        return [outcome.score(self.manifest) for outcome in self.outcomes]

    @cached_property
    def scores(self) -> list[float]:
        """A run without one has the metric's worst value, or NaN if there is no such bound."""
        worst = math.nan if self.manifest.metric.worst is None else self.manifest.metric.worst
        return [worst if math.isnan(score) else score for score in self.measured]

    @cached_property
    def merits(self) -> list[float]:
        """What the tests rank: higher is always better."""
        sign = -1 if self.manifest.metric.lower_is_better else 1
        return [-math.inf if math.isnan(score) else sign * score for score in self.measured]

    @property
    def finished(self) -> list[Outcome]:
        return [each for each in self.outcomes if each.status(self.manifest) == FINISHED]

    @property
    def unscored(self) -> int:
        return sum(map(math.isnan, self.measured))

    @property
    def _known(self) -> list[float]:
        return [score for score in self.scores if not math.isnan(score)]

    @property
    def mean(self) -> float:
        return _mean(self._known)

    @property
    def std(self) -> float:
        return _statistics.deviation(self._known)

    @property
    def epoch_seconds(self) -> float:
        times = [time for outcome in self.outcomes if (time := outcome.epoch_seconds)]
        return statistics.median(times) if times else math.nan

    def test_error(self, epoch: int) -> float:
        """The mean over the runs that recorded it, in percent."""
        return _mean([curve[epoch] for curve in self._error_curves if epoch in curve])

    def lowest_error(self, last_epoch: int) -> float:
        """The mean of each run's lowest test error up to that epoch, in percent."""
        early = [[e for at, e in curve.items() if at <= last_epoch] for curve in self._error_curves]
        return _mean([min(errors) for errors in early if errors])

    @cached_property
    def _error_curves(self) -> list[dict[int, float]]:
        return [
            {
                epoch["epoch"]: 100 * (1 - epoch["test_accuracy"])
                for epoch in outcome.history
                if epoch.get("test_accuracy") is not None
            }
            for outcome in self.finished
        ]

    @property
    def parameters(self) -> int | None:
        return self.outcomes[0].result.get("parameters") if self.outcomes else None

    @property
    def as_published(self) -> bool:
        return not self.entry.departures and self.manifest.compare_on == "test"


@dataclass(frozen=True)
class Comparison:
    variant: Sample
    reference: Sample
    difference: float
    interval: tuple[float, ...]
    p_value: float
    p_holm: float
    detectable: float
    verdict: str


class Analysis:
    def __init__(self, manifest: Manifest, outcomes: dict[str, list[Outcome]]) -> None:
        self.manifest = manifest
        self.samples = [Sample(e, outcomes[e.name], manifest) for e in manifest.variants]
        by_name = {sample.name: sample for sample in self.samples}
        pairs = [(each, by_name[name]) for each in self.samples for name in each.entry.references]
        self.test: ModuleType = _paired if manifest.paired_by else _statistics
        self.comparisons = _compare(pairs, self.test)
        self.done = sum(len(sample.outcomes) for sample in self.samples)
        self.planned = manifest.seeds * len(self.samples) or self.done  # a table has no plan

    @property
    def all_unscored_diverged(self) -> bool:
        outcomes = (outcome for sample in self.samples for outcome in sample.outcomes)
        return all(each.status(self.manifest) in (FINISHED, DIVERGED) for each in outcomes)

    @property
    def rows(self) -> list[tuple[Sample, Comparison | None]]:
        """A row for each comparison, and one for each variant that has no reference."""
        rows: list[tuple[Sample, Comparison | None]] = []
        for sample in self.samples:
            rows += [(sample, c) for c in self.comparisons if c.variant is sample] or [
                (sample, None)
            ]
        return rows


def _mean(values: list[float]) -> float:
    return statistics.mean(values) if values else math.nan


def _compare(pairs: list[tuple[Sample, Sample]], test: ModuleType) -> list[Comparison]:
    gains = [test.p_greater(one.merits, other.merits) for one, other in pairs]
    losses = [test.p_greater(other.merits, one.merits) for one, other in pairs]
    tested = (zip(each, _statistics.holm(each), strict=True) for each in (gains, losses))
    comparisons = []
    for (one, other), gain, loss in zip(pairs, *tested, strict=True):
        strictest = _statistics.ALPHA / len(pairs)
        # With ties SciPy approximates, and can give a p-value that so few runs cannot support.
        if not test.can_tell(len(one.merits), len(other.merits), strictest):
            verdict = TOO_FEW
        elif _statistics.below(gain[1]):
            verdict = BETTER
        elif _statistics.below(loss[1]):
            verdict = WORSE
        else:  # its approximation can also fall short when one side wins every pair
            verdict = TOO_FEW if test.apart(one.merits, other.merits) else UNDECIDED
        p_value, p_holm = loss if verdict == WORSE else gain
        # A mean that leaves out the runs without a score would flatter the side that lost them.
        whole = not any(map(math.isnan, [*one.scores, *other.scores]))
        comparisons.append(
            Comparison(
                variant=one,
                reference=other,
                difference=one.mean - other.mean if whole else math.nan,
                interval=test.interval(one.scores, other.scores) if whole else (math.nan,) * 2,
                p_value=p_value,
                p_holm=p_holm,
                detectable=test.detectable(one.scores, other.scores, strictest)
                if whole
                else math.nan,
                verdict=verdict,
            )
        )
    return comparisons
