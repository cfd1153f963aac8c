import math

import numpy as np
import pytest
from scipy import stats

from sortweave.studies import _statistics as ours


def test_p_values_by_hand():
    assert ours.p_greater([4, 5, 6], [1, 2, 3]) == pytest.approx(1 / 20)
    assert ours.p_greater([3, 5, 6], [1, 2, 4]) == pytest.approx(2 / 20)
    assert ours.p_greater([1, 2, 3], [4, 5, 6]) == 1
    assert math.isnan(ours.p_greater([], [1]))
    assert not ours.below(ours.p_greater([4, 5, 6], [1, 2, 3]))


def test_holm_by_hand():
    assert ours.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert ours.holm([0.6, 0.7]) == [1, 1]
    assert ours.holm([math.nan, 0.02]) == pytest.approx([math.nan, 0.04], nan_ok=True)
    assert ours.holm([]) == []


def test_the_interval_is_welchs():
    one, other = [0.91, 0.95, 0.92, 0.97], [0.90, 0.905, 0.91]
    expected = stats.ttest_ind(one, other, equal_var=False).confidence_interval(0.95)
    assert ours.interval(one, other) == pytest.approx(tuple(expected))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("one", "other"), [([0.1] * 5, [0.3] * 5), ([0.5], [0.1, 0.2]), ([], [])])
def test_runs_without_a_spread_give_no_interval_or_limit(one, other):
    assert np.isnan([*ours.interval(one, other), ours.detectable(one, other, 0.05)]).all()


def test_the_critical_u_is_that_of_the_tables():
    # The printed one-sided values at 0.05 count the pairs that may be lost: 1, 4 and 27.
    assert [ours.wins_needed(n, n, 0.05) for n in (3, 4, 5, 10)] == [None, 15, 21, 73]


def test_seeds_needed():
    # The least p-values with 4, 5 and 6 runs a side are 1/70, 1/252 and 1/924.
    assert [ours.seeds_needed(n) for n in (1, 3, 4, 12, 13, 46, 47)] == [4, 4, 5, 5, 6, 6, 7]


@pytest.mark.parametrize(("runs", "level"), [(5, 0.05), (5, 0.0125), (50, 0.05)])
def test_the_detectable_gain_is_found_four_times_in_five(runs, level):
    generator = np.random.default_rng(1)
    one, other = generator.normal(0, 2, runs), generator.normal(0, 1, runs)
    gain = ours.detectable(one, other, level)
    better = generator.normal(gain, one.std(ddof=1), (4000, runs))
    plain = generator.normal(0, other.std(ddof=1), (4000, runs))
    found = stats.mannwhitneyu(better, plain, alternative="greater", axis=1).pvalue < level
    assert found.mean() == pytest.approx(0.8, abs=0.03)
