"""Comparing two sets of independent runs."""

import math
import warnings
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy import stats

ALPHA, CONFIDENCE, POWER = 0.05, 0.95, 0.8
# Exact p-values are fractions, which can equal a level but for their rounding.
_ROUNDING = 1 - 1e-9
SIMULATED_PAIRS, MOST_PAIRS_SIMULATED = 4_000_000, 20_000

Scores = Sequence[float]


def below(p: float, level: float = ALPHA) -> bool:
    return p < level * _ROUNDING


def p_greater(scores: Scores, reference: Scores) -> float:
    """The OWA paper's test: a one-sided Mann-Whitney U, by SciPy's default method."""
    if not len(scores) or not len(reference):
        return math.nan
    return float(stats.mannwhitneyu(scores, reference, alternative="greater").pvalue)


def apart(scores: Scores, reference: Scores) -> bool:
    """Whether every run of one is above every run of the other."""
    return min(scores) > max(reference) or min(reference) > max(scores)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values. A test without a result yet still counts toward the family."""
    p = np.asarray(p_values, dtype=float)
    order = p.argsort()  # NaN comes last
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted.tolist()


def deviation(scores: Scores) -> float:
    if len(scores) < 2:
        return math.nan
    return float(np.std(scores, ddof=1)) if np.ptp(scores) else 0.0


def interval(scores: Scores, reference: Scores) -> tuple[float, ...]:
    """Welch's interval for the difference of the means. Runs that never vary give none."""
    if not deviation(scores) + deviation(reference) > 0:
        return math.nan, math.nan
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Precision loss")  # where one side never varies
        test = stats.ttest_ind(scores, reference, equal_var=False)
    return tuple(map(float, test.confidence_interval(CONFIDENCE)))


def wins_needed(runs: int, others: int, level: float) -> int | None:
    """The least U that is significant without ties, or None if not even every pair is enough."""

    def significant(wins: int) -> bool:
        above_all, rest = divmod(wins, others)
        scores = -1.0 - np.arange(runs)
        scores[:above_all] = others + np.arange(above_all)
        scores[above_all : above_all + 1] = rest - 0.5
        return below(p_greater(scores.tolist(), range(others)), level)

    pairs = runs * others
    least = bisect_left(range(pairs + 1), True, key=significant) if pairs else 1
    return least if least <= pairs else None


def can_tell(runs: int, others: int, level: float) -> bool:
    return wins_needed(runs, others, level) is not None


def seeds_needed(comparisons: int) -> int:
    """The fewest runs a side with which any of so many comparisons can be significant."""
    seeds = 1
    while not can_tell(seeds, seeds, ALPHA / comparisons):
        seeds += 1
    return seeds


def detectable(scores: Scores, reference: Scores, level: float) -> float:
    """The true gain that the test finds four times in five, among normal runs as varied as these.

    U counts the pairs that the variant wins. So in each simulated study, the gain that makes it
    significant is the one that just wins the last pair needed.
    """
    runs, others = len(scores), len(reference)
    spreads = deviation(scores), deviation(reference)
    if runs * others > MOST_PAIRS_SIMULATED:
        return normal_limit(math.hypot(spreads[0] / runs**0.5, spreads[1] / others**0.5), level)
    wins = wins_needed(runs, others, level)
    if wins is None or not sum(spreads) > 0:
        return math.nan
    generator = np.random.default_rng(0)
    studies = int(np.clip(SIMULATED_PAIRS // (runs * others), 20, 20_000))
    ours = generator.normal(0, spreads[0], (studies, runs, 1))
    theirs = generator.normal(0, spreads[1], (studies, 1, others))
    gaps = np.partition((theirs - ours).reshape(studies, -1), wins - 1, axis=1)[:, wins - 1]
    return float(np.quantile(gaps, POWER))


def normal_limit(standard_error: float, level: float) -> float:
    """`detectable` for many runs, where a rank test has 3 / pi of the t-test's efficiency."""
    needed = stats.norm.isf(level) + stats.norm.ppf(POWER)
    return float(needed * standard_error * math.sqrt(math.pi / 3)) or math.nan
