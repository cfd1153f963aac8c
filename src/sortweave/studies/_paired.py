"""Comparing two sets of runs that come in pairs. It offers what `_statistics` does."""

import math
from bisect import bisect_left

import numpy as np
from scipy import stats

from sortweave.studies._statistics import (
    ALPHA,
    CONFIDENCE,
    MOST_PAIRS_SIMULATED,
    POWER,
    SIMULATED_PAIRS,
    Scores,
    below,
    deviation,
    normal_limit,
)


def _differences(scores: Scores, reference: Scores) -> np.ndarray:
    """A run without a score loses by more than any other does, and two of them tie."""
    with np.errstate(invalid="ignore"):
        differences = np.nan_to_num(np.subtract(scores, reference))
    return np.sign(differences) * _with_ties(np.abs(differences), _rounding(scores, reference))


def _rounding(scores: Scores, reference: Scores) -> np.ndarray:
    """How far each pair's difference may be off, because its scores are binary fractions."""
    pairs = np.nan_to_num(np.array([scores, reference], float), posinf=0, neginf=0)
    with np.errstate(over="ignore"):
        from_float32 = (pairs.astype(np.float32) == pairs).all() and (pairs % 1).any()
    return np.abs(pairs).max(0, initial=0) * (np.finfo(np.float32).eps if from_float32 else 1e-13)


def _with_ties(sizes: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """The sizes, made equal to each other or to 0 where only rounding parts them."""
    tied, last, last_rounding = sizes.copy(), 0.0, 0.0
    for pair in sizes.argsort():
        if sizes[pair] - last > rounding[pair] + last_rounding:
            last, last_rounding = sizes[pair], rounding[pair]
        tied[pair] = last
    return tied


def p_greater(scores: Scores, reference: Scores) -> float:
    """Wilcoxon's one-sided signed-rank test, by SciPy's default method."""
    differences = _differences(scores, reference)
    return (
        float(stats.wilcoxon(differences, alternative="greater").pvalue)
        if differences.any()
        else 1.0
    )


def apart(scores: Scores, reference: Scores) -> bool:
    """Whether one side wins every pair."""
    return abs(np.sign(_differences(scores, reference)).sum()) == len(scores)


def interval(scores: Scores, reference: Scores) -> tuple[float, ...]:
    """Student's interval for the mean difference. Differences that never vary give none."""
    differences = _differences(scores, reference)
    if not _spread(differences):
        return math.nan, math.nan
    return tuple(map(float, stats.ttest_1samp(differences, 0).confidence_interval(CONFIDENCE)))


def _spread(differences: np.ndarray) -> float:
    """The deviation, without what rounding leaves of a constant difference."""
    spread = deviation(differences.tolist())
    return spread if spread > 1e-9 * np.abs(differences).max() else 0.0


def can_tell(runs: int, others: int, level: float) -> bool:
    return below(0.5**runs, level)


def seeds_needed(comparisons: int) -> int:
    return next(pairs for pairs in range(64) if can_tell(pairs, pairs, ALPHA / comparisons))


def detectable(scores: Scores, reference: Scores, level: float) -> float:
    """The statistic counts the means of two differences that are positive (Walsh's averages)."""
    pairs, spread = len(scores), _spread(_differences(scores, reference))
    if not spread or not can_tell(pairs, pairs, level):
        return math.nan
    if pairs**2 > MOST_PAIRS_SIMULATED:
        return normal_limit(spread / math.sqrt(pairs), level)
    first, second = np.triu_indices(pairs)
    needed = bisect_left(
        range(len(first) + 1), True, key=lambda total: below(_p_of(pairs, total), level)
    )
    studies = min(SIMULATED_PAIRS // len(first), 20_000)
    noise = np.random.default_rng(0).normal(0, spread, (studies, pairs))
    gaps = np.partition((noise[:, first] + noise[:, second]) / 2, needed - 1)[:, needed - 1]
    return float(np.quantile(gaps, POWER))


def _p_of(pairs: int, total: int) -> float:
    """The p-value when the positive differences' ranks add up to this."""
    ranks = []
    for rank in range(pairs, 0, -1):
        ranks.append(rank if rank <= total else -rank)
        total -= max(ranks[-1], 0)
    return p_greater(ranks, [0] * pairs)
