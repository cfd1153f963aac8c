"""Each 95% interval holds the truth as often as it says, in seeded simulations."""

import numpy as np
import pytest
from scipy import signal, stats

from sortweave._verdict import Clusters, SampleUnits, SerialUnits

RUNS = 600


def coverage(trial):
    random = np.random.default_rng(0)
    return np.mean([trial(random) for _ in range(RUNS)])


def units_of(numbers, natural=True):
    return SampleUnits(len(numbers), "row", Clusters(numbers, "group", natural))


def lognormal_groups(random, count):
    return np.arange(count).repeat(np.ceil(random.lognormal(3, 1, count)).astype(int))


def holds(units, values, truth=0, weights=None):
    weights = np.ones(len(values)) if weights is None else weights
    return abs(np.average(values, weights=weights) - truth) <= units.margin(values, weights)


def test_independent_samples_get_student_s_and_wilson_s_intervals():
    values, alone = np.random.default_rng(0).normal(size=40), SampleUnits(40, "row")
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert alone.margin(values, np.ones(40)) == pytest.approx((high - low) / 2)
    wilson = stats.binomtest(int((values > 0).sum()), 40).proportion_ci(method="wilson")
    assert alone.accuracy_interval(values > 0, np.ones(40)) == pytest.approx(tuple(wilson))


def test_equal_groups_get_student_s_interval_of_their_means():
    values = np.random.default_rng(0).normal(size=(6, 10))
    low, high = stats.ttest_1samp(values.mean(1), 0).confidence_interval()
    margin = units_of(np.arange(60) // 10).margin(values.ravel(), np.ones(60))
    assert margin == pytest.approx((high - low) / 2)


@pytest.mark.parametrize("balanced", [False, True])
def test_a_gap_in_accuracy_and_the_accuracy_itself(balanced):
    alone = SampleUnits(200, "row")

    def draw(random):
        rare = np.arange(200) < 30
        weights = np.where(rare, 170 / 30, 1) if balanced else np.ones(200)
        return (random.random((2, 200)) < [[0.85], [0.8]]).astype(float), weights

    def gap(random):
        (ours, theirs), weights = draw(random)
        return holds(alone, ours - theirs, 0.05, weights)

    def accuracy(random):
        (ours, _), weights = draw(random)
        low, high = alone.accuracy_interval(ours, weights)
        return low < 0.85 < high

    assert 0.92 < coverage(gap) < 0.98
    assert 0.92 < coverage(accuracy) < 0.98


def test_a_gap_in_squared_errors():
    def gap(random):
        ours, theirs = random.normal(0, [[1], [1.2]], (2, 100)) ** 2
        return holds(SampleUnits(100, "row"), theirs - ours, 0.44)

    assert 0.92 < coverage(gap) < 0.98


@pytest.mark.parametrize("count", [5, 10, 20])
def test_a_few_groups_of_very_unequal_sizes(count):
    def gap(random):
        groups = lognormal_groups(random, count)
        return holds(
            units_of(groups), random.normal(size=count)[groups] + random.normal(size=len(groups))
        )

    def accuracy(random):
        groups = lognormal_groups(random, count)
        right = random.random(len(groups)) < random.beta(4, 1, count)[groups]
        low, high = units_of(groups).accuracy_interval(right.astype(float), np.ones(len(groups)))
        return low < 0.8 < high

    assert 0.92 < coverage(gap) < 0.998
    assert 0.92 < coverage(accuracy) < 0.998


def test_subjects_that_differ_and_two_that_happen_to_agree():
    groups = np.arange(360) // 30

    def accuracy(random):
        right = random.random(360) < random.beta(2, 1, 12)[groups]
        low, high = units_of(groups).accuracy_interval(right.astype(float), np.ones(360))
        return low < 2 / 3 < high

    assert 0.93 < coverage(accuracy) < 0.995
    low, high = units_of(groups // 6).accuracy_interval(np.arange(360) % 2, np.ones(360))
    assert high - low > 0.5


def test_blocks_of_a_split_by_time():
    blocks = units_of(np.arange(600) // 30, natural=False)

    def drifting(random):
        return signal.lfilter([1], [1, -0.8], random.normal(size=700))[100:]

    def accuracy(random):
        low, high = blocks.accuracy_interval(1.0 * (drifting(random) > -1.4), np.ones(600))
        return low < stats.norm.cdf(1.4 * 0.6) < high

    assert 0.92 < coverage(lambda random: holds(blocks, drifting(random))) < 0.98
    assert 0.92 < coverage(accuracy) < 0.98


@pytest.mark.parametrize(("origins", "horizon"), [(300, 1), (300, 12), (48, 12), (12, 3), (5, 1)])
def test_forecasts_that_overlap(origins, horizon):
    def gap(random):
        errors = np.convolve(random.normal(size=origins + horizon - 1), np.ones(horizon), "valid")
        return holds(SerialUnits("", horizon), errors)

    assert 0.92 < coverage(gap) < 0.98


def test_rows_with_unequal_numbers_of_hidden_readings():
    def gap(random):
        counts = np.ceil(random.lognormal(0.5, 0.7, 200))
        drift = signal.lfilter([1], [1, -0.7], random.normal(size=250))[50:]
        return holds(SerialUnits(""), drift + random.normal(size=200) / counts**0.5, 0, counts)

    assert 0.92 < coverage(gap) < 0.98


def test_too_few_units_give_no_interval():
    values = np.arange(12.0)
    assert np.isnan(SerialUnits("", 12).margin(values, np.ones(12)))
    assert np.isnan(units_of(np.zeros(12, int)).margin(values, np.ones(12)))
