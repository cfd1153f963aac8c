"""What the review is given to show."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sortweave._check._faults import faults_of
from sortweave._check._grades import FAIL, MISSING, PASS, SUSPECT, Cause
from sortweave._check._shown import shown_faults, traces_of
from sortweave._review import ShownFault, Trace
from sortweave._review._thinning import _extremes, kept_steps
from sortweave._review._traces import gravity
from tests.check.samples import weather
from tests.helpers import run_python
from tests.review.samples import chain, inspection


def trace(random, size, counter=False, neighbors=()):
    readings, rises = random.normal(size=(2, size))
    flags = random.choice(np.uint8([PASS, 2, SUSPECT, FAIL, MISSING]), size)
    readings[flags == MISSING] = np.nan
    rises = rises if counter else None
    return Trace("a", "", "level", readings, rises, readings, flags, neighbors, True)


@given(st.integers(0, 99), st.integers(1, 200), st.integers(1, 30), st.booleans())
def test_each_bin_keeps_its_lowest_its_highest_and_its_gravest(seed, size, width, counter):
    whole = trace(np.random.default_rng(seed), size, counter)
    kept = _extremes(whole, width)
    assert kept.max() < size
    for start in range(0, size, width):
        own = kept[kept // width == start // width]
        for values in [whole.readings, gravity(whole.flags), *[whole.rises] * counter]:
            binned = values[start : start + width]
            np.testing.assert_equal(np.fmax.reduce(values[own]), np.fmax.reduce(binned))
            if values.dtype.kind == "f":
                np.testing.assert_equal(np.fmin.reduce(values[own]), np.fmin.reduce(binned))


@pytest.mark.parametrize("count", [3, 3_000])
def test_the_budget_goes_to_the_latest_steps_and_the_gravest_faults(count):
    random = np.random.default_rng(0)
    traces = [trace(random, 100_000, neighbors=[1 - number]) for number in range(2)]
    faults = [
        ShownFault(0, "a", "", "spike", FAIL, "", False, False, 0, step, step, [])
        for step in random.integers(100, 90_000, count).tolist()
    ]
    kept = kept_steps(traces, faults, 400_000)
    assert 0.9 * 400_000 < 11 * kept.sum() <= 400_000
    assert kept[:, -2_000:].all()
    assert kept[: 2 if count == 3 else 1, faults[0].first - 30 : faults[0].first + 30].all()


def test_a_verdict_leaves_alone_what_lies_between_the_flagged_readings():
    frame = weather(200, 2)
    frame.iloc[65:68, 0] = np.nan
    found = inspection(frame, ([10, *range(50, 80)], 0, SUSPECT), ([55], 0, FAIL))
    faults = shown_faults(found, faults_of(found))
    assert [(each.flag, each.stretches) for each in faults] == [
        (FAIL, [[55, 55]]),
        (SUSPECT, [[10, 10], [50, 54], [56, 79]]),
    ]


def test_a_verdict_on_one_sensor_leaves_alone_a_fault_of_the_whole_network():
    found = inspection(weather(200, 3), (slice(20, 150), 0, FAIL), frozen=(slice(50, 70), FAIL))
    faults = shown_faults(found, faults_of(found))
    assert {each.sensor: each.stretches for each in faults} == {
        "a": [[20, 49], [70, 149]],
        "*": [[50, 69]],
    }


def test_a_verdict_on_the_network_takes_in_a_logger_that_froze_a_little_sooner():
    """Otherwise its last rows would come back as a new failure."""
    found = inspection(weather(200, 3), ([48, 49], 1, FAIL), frozen=(slice(50, 70), FAIL))
    found.causes[48:50, 1] = Cause.FROZEN
    (fault,) = shown_faults(found, faults_of(found))
    assert (fault.first, fault.stretches) == (50, [[48, 69]])


def test_neighbours_go_by_name_and_a_new_sensor_gets_its_peers():
    traces = traces_of(inspection(weather(100, 4)), chain(["d", "gone", "c", "a", "d2"]))
    assert (traces[0].neighbors, traces[0].has_sources) == ([2], True)
    assert (sorted(traces[1].neighbors), traces[1].has_sources) == ([0, 2, 3], False)


@pytest.mark.slow
def test_the_faults_are_shown_without_importing_a_plotting_library(tmp_path):
    code = f"""
import pathlib, sys, pandas
from tests.review.samples import inspection, write_report
found = inspection(pandas.DataFrame({{"a": [1, 3], "b": 2}}))
write_report(pathlib.Path({str(tmp_path)!r}, "report.html"), found)
print({{"matplotlib", "plotly"}} & set(sys.modules))
"""
    run = run_python("-c", code)
    assert run.stdout == "set()\n", run.stderr
