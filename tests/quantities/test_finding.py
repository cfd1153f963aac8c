"""What each column is taken to measure."""

import numpy as np
import pandas as pd
import pytest

from sortweave import UserError, data
from tests.helpers import shared_file
from tests.quantities import samples
from tests.series.samples import imputer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def found(table, **given):
    """Each column's quantity in words, by its name or its channel's."""
    series = imputer(**given)._series_of(table)
    return series.layout.by_name(series.quantities, str)


def sunshine(random, rows, sensors):
    return (300 * samples.daily(rows).clip(0) * random.uniform(0.3, 1, (rows, sensors))).round()


def dropouts(random, rows, sensors):
    level = 345 + 3 * samples.weather(random, rows, sensors)
    return level.round(1) * (random.random((rows, sensors)) > 0.05)


SIMULATED = {
    "level": [
        samples.temperature,
        dropouts,
        lambda *given: (samples.temperature(*given) / 4 + 10).round(),
        lambda random, *shape: np.exp(samples.weather(random, *shape)),
    ],
    "level, at least 0": [sunshine, lambda *given: (samples.temperature(*given) - 3).clip(0)],
    "level, at most 100": [samples.humidity],
    "level, at most 4.5": [lambda *given: samples.temperature(*given).clip(None, 4.5)],
    "amount, at least 0": [samples.rain, lambda random, *shape: random.poisson(0.5, shape)],
    "counter": [samples.meter, lambda *given: samples.rain(*given).cumsum(0)],
    "counter, reset each day at 00:00": [samples.daily_rain],
    "direction, from 0 to 360": [samples.north_wind, samples.veering_wind],
    "direction, from -180 to 180": [lambda *given: samples.north_wind(*given) - 180],
    "direction, from 0 to 6.28319": [lambda *given: np.radians(samples.north_wind(*given))],
    "state, one of 0, 1": [samples.pump],
    "state, one of 0, 2, 3, 7": [samples.modes],
}


@pytest.mark.parametrize("seed", range(3))
def test_the_readings_tell_the_quantity_in_a_table_of_all_kinds(seed):
    random, columns, expected = np.random.default_rng(seed), [], []
    for quantity, makers in SIMULATED.items():
        columns += [make(random, 1_000, 1) for make in makers]
        expected += [quantity] * len(makers)
    table = samples.with_stretches_hidden(samples.frame(np.hstack(columns)), random)
    assert list(found(table.sample(frac=1, random_state=0)).values()) == expected


def test_a_heading_counts_only_where_the_readings_allow_it():
    random = np.random.default_rng(0)
    level = samples.temperature(random, 500, 1)
    wrong = samples.frame(level.repeat(5, 1))
    wrong.columns = ["wind_dir", "rain", "meter_total", "pump_state", "rh"]
    assert set(found(wrong).values()) == {"level"}
    southerly, humid = 180 + 25 * samples.weather(random, 500), 60 + level
    table = samples.frame(np.hstack([southerly, humid])).set_axis(["WindDir", "RH"], axis=1)
    assert found(table) == {"WindDir": "direction, from 0 to 360", "RH": "level, from 0 to 100"}


def test_the_hour_and_the_weekday_are_no_counters():
    table = samples.frame(samples.temperature(np.random.default_rng(0), 1_000, 2))
    table = table.assign(x=table.index.hour, y=table.index.weekday)
    assert set(found(table).values()) == {"level"}


def test_a_gauge_that_stayed_dry_is_what_its_peers_are():
    gauges = samples.frame(samples.rain(np.random.default_rng(0), 500, 4))
    gauges = gauges.assign(dry=0.0, twice=np.isin(np.arange(500), [9, 90]) * 0.2)
    assert set(found(gauges).values()) == {"amount, at least 0"}


def test_a_sensor_that_stuck_at_its_record_sets_no_limit():
    table = samples.frame(samples.temperature(np.random.default_rng(0), 500, 3))
    table.iloc[200:300, 0] = table.a.max()
    assert set(found(table).values()) == {"level"}


@pytest.mark.parametrize(("freq", "period", "words"), [("D", "MS", "month"), ("h", "W", "week")])
def test_other_schedules(freq, period, words):
    use = samples.frame(np.random.default_rng(0).gamma(2, 1, (800, 2)), freq)
    totals = use.groupby(pd.Grouper(freq=period)).cumsum()
    assert set(found(totals).values()) == {f"counter, reset each {words}"}


def test_the_user_has_the_last_word_and_a_column_before_its_channel():
    random = np.random.default_rng(0)
    makers = {"rh": samples.humidity, "use": samples.temperature}
    table = pd.concat({n: samples.frame(f(random, 300, 2) + 20) for n, f in makers.items()}, axis=1)
    given = {"quantities": {"USE": "amount", ("use", "b"): "level"}, "limits": {"rh": (0, None)}}
    assert found(table, **given) == {
        "rh": "level, at least 0",
        "use a": "amount, at least 0",
        "use b": "level",
    }


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"quantities": {"z": "amount"}}, "must be a column or a channel: 'a' and 'b'; found 'z'"),
        ({"quantities": {"a": "angle"}}, "direction"),
        ({"quantities": ["amount"]}, "must be a dict"),
        ({"quantities": {"a": "counter"}}, "falls only when it is reset"),
        ({"quantities": {"a": "state"}}, "at most 16 values"),
        ({"limits": {"a": 100}}, "two numbers"),
        ({"limits": {"a": (5, 1)}}, "must lie below"),
        ({"quantities": {"a": "direction"}, "limits": {"a": (0, 90)}}, "one full turn"),
    ],
)
def test_what_cannot_be_is_refused(given, message):
    with pytest.raises(UserError, match=message):
        found(samples.frame(samples.temperature(np.random.default_rng(0), 300, 2) + 20), **given)


@pytest.mark.parametrize(
    ("file", "kind"),
    [
        ("los-loop/los_speed.csv", "level"),
        ("aqi36/pm25_missing.txt", "level"),
        ("danube/discharge.csv", "level"),
        ("beijing/pm25.csv", "level"),
        ("bus/boardings.csv", "amount"),
    ],
)
def test_no_column_of_the_benchmarks_is_misread(file, kind):
    quantities = found(data.read_series(shared_file(f"series/{file}")))
    assert {words.partition(",")[0] for words in quantities.values()} == {kind}


def test_a_raw_weather_network():
    assert found(data.read_series(shared_file("series/vlinder/readings.csv.gz"))) == {
        "temp": "level",
        "rh": "level, from 0 to 100",
        "pressure": "level",
        "rain_rate": "amount, at least 0",
        "rain_sum": "counter, reset each day at 00:00",
        "wind_dir": "direction, from 0 to 360",
        "wind": "level, at least 0",
        "gust": "level, at least 0",
    }


@pytest.mark.parametrize(("step", "deviation"), [(45, 20), (22.5, 12), (10, 5)])
def test_a_coarse_vane_in_a_steady_north_wind_is_a_direction(step, deviation):
    points = np.random.default_rng(0).normal(0, deviation / step, (300, 1)).round()
    assert list(found(samples.frame(points * step % 360)).values()) == ["direction, from 0 to 360"]
