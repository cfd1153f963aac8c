"""What a study's complete runs show."""

import math
import statistics
from dataclasses import dataclass
from functools import cached_property

from sortweave.studies import _statistics
from sortweave.studies._folder import Outcome
from sortweave.studies._manifest import Entry, Manifest

BETTER, WORSE = "better", "worse"
UNDECIDED, TOO_FEW = "no detectable difference", "too few runs"


@dataclass(frozen=True, eq=False)
class Sample:
    """A variant's runs. One that diverged scores 0."""

    entry: Entry
    outcomes: list[Outcome]
    split: str

    @property
    def name(self) -> str:
        return self.entry.name

    @cached_property
    def scores(self) -> list[float]:
        return [outcome.score(self.split) for outcome in self.outcomes]

    @property
    def finished(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.diverged]

    @property
    def diverged(self) -> int:
        return len(self.outcomes) - len(self.finished)

    @property
    def mean(self) -> float:
        return statistics.mean(self.scores) if self.scores else math.nan

    @property
    def std(self) -> float:
        return _statistics.deviation(self.scores)

    @property
    def epoch_seconds(self) -> float:
        times = [time for outcome in self.outcomes if (time := outcome.epoch_seconds)]
        return statistics.median(times) if times else math.nan

    @property
    def parameters(self) -> int | None:
        return self.outcomes[0].result["parameters"] if self.outcomes else None

    @property
    def as_published(self) -> bool:
        return not self.entry.departures and self.split == "test"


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
        self.samples = [Sample(e, outcomes[e.name], manifest.compare_on) for e in manifest.variants]
        by_name = {sample.name: sample for sample in self.samples}
        pairs = [(each, by_name[name]) for each in self.samples for name in each.entry.references]
        self.comparisons = _compare(pairs)
        self.done = sum(len(sample.outcomes) for sample in self.samples)
        self.planned = manifest.seeds * len(self.samples)

    @property
    def rows(self) -> list[tuple[Sample, Comparison | None]]:
        """A row for each comparison, and one for each variant that has no reference."""
        rows: list[tuple[Sample, Comparison | None]] = []
        for sample in self.samples:
            rows += [(sample, c) for c in self.comparisons if c.variant is sample] or [
                (sample, None)
            ]
        return rows


def _compare(pairs: list[tuple[Sample, Sample]]) -> list[Comparison]:
    p_values = [_statistics.p_greater(one.scores, other.scores) for one, other in pairs]
    gains = _statistics.holm(p_values)
    losses = _statistics.holm([_statistics.p_greater(b.scores, a.scores) for a, b in pairs])
    comparisons = []
    for (one, other), p_value, gain, loss in zip(pairs, p_values, gains, losses, strict=True):
        strictest = _statistics.ALPHA / len(pairs)
        # With ties SciPy approximates, and can give a p-value that so few runs cannot support.
        if _statistics.wins_needed(len(one.scores), len(other.scores), strictest) is None:
            verdict = TOO_FEW
        elif _statistics.below(gain):
            verdict = BETTER
        elif _statistics.below(loss):
            verdict = WORSE
        else:  # its approximation can also fall short when one side wins every pair
            verdict = TOO_FEW if _statistics.apart(one.scores, other.scores) else UNDECIDED
        comparisons.append(
            Comparison(
                variant=one,
                reference=other,
                difference=one.mean - other.mean,
                interval=_statistics.interval(one.scores, other.scores),
                p_value=p_value,
                p_holm=gain,
                detectable=_statistics.detectable(one.scores, other.scores, strictest),
                verdict=verdict,
            )
        )
    return comparisons
