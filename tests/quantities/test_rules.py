"""Fills, forecasts and their bands keep to each quantity's rules."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sortweave import estimators
from sortweave.evaluation import evaluate
from tests.quantities import samples
from tests.series.samples import forecaster, imputer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def around(degrees):
    return np.abs((degrees + 180) % 360 - 180)


def falls(column):
    return list(column.index[column.dropna().diff().reindex(column.index) < 0])


def assert_rules(make, readings, band):
    """`band` has three columns that hold the readings too: the low end, the estimate, the high."""
    low, point, high = band
    assert all(each[readings.isna()].notna().all() for each in band)
    if make in (samples.north_wind, samples.veering_wind):
        assert all(each.between(0, 360).all() for each in band)
        assert ((point - low) % 360 <= 180).all()
        assert ((high - point) % 360 <= 180).all()
        assert make is samples.veering_wind or around(point).max() < 60
        return
    assert ((low <= point) & (point <= high)).all()
    for each in band:
        if make is samples.humidity:
            assert each.max() <= 100
        elif make in (samples.pump, samples.modes):
            assert set(each) <= set(readings.dropna())
        elif make is samples.meter:
            assert not falls(each)
        elif make is not samples.temperature:
            assert each.min() >= 0
        if make is samples.daily_rain:
            assert (each.groupby(each.index.date).diff().dropna() >= 0).all()


MAKERS = [
    samples.temperature,
    samples.humidity,
    samples.rain,
    samples.north_wind,
    samples.veering_wind,
    samples.meter,
    samples.daily_rain,
    samples.pump,
    samples.modes,
]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_random_networks_of_mixed_quantities(seed):
    """As channels for even seeds, and side by side for odd ones."""
    random = np.random.default_rng(seed)
    makers = [MAKERS[i] for i in np.roll(np.arange(len(MAKERS)), 2 * seed)[: random.integers(4, 8)]]
    rows, sensors = random.integers(300, 400), random.integers(2, 5)
    # A wind that never passes north needs its heading.
    names = ["dir" if make is samples.veering_wind else f"c{n}" for n, make in enumerate(makers)]
    parts = [samples.frame(make(random, rows, sensors)) for make in makers]
    table = samples.with_stretches_hidden(
        pd.concat(parts, axis=1, keys=names), random, 0.15, (1, 50)
    )
    table.iloc[(start := random.integers(rows - 60)) : start + 40] = np.nan
    made_by = np.repeat(makers, sensors)
    if seed % 2:
        table.columns = list(map("_".join, table.columns))
    fills = imputer(max_epochs=1).fit(table).transform_quantiles(table).values()
    ahead = forecaster(horizon=26, max_epochs=1).fit(table).predict_quantiles(table).values()
    for column, make in zip(table, made_by, strict=True):
        readings = table[column]
        assert all(each[column].where(readings.notna()).equals(readings) for each in fills)
        assert_rules(make, readings, [each[column] for each in fills])
        both = [pd.concat([readings.dropna(), each[column]]) for each in ahead]
        assert_rules(make, readings.dropna().reindex(both[0].index), both)


def test_fills_of_rain_keep_its_total_and_leave_dry_spells_dry():
    random = np.random.default_rng(0)
    truth = samples.frame(samples.rain(random, 2_000, 6))
    table = samples.with_stretches_hidden(truth, random, 0.15, (24, 24))
    found = evaluate(imputer(), table, test=(table, truth))
    rows = found.predictions
    assert 0.75 < rows["graph network"].sum() / rows.truth.sum() < 1.33
    assert (rows["graph network"] == 0).mean() > 0.6
    assert rows["graph network_q0.9"].max() < 2 * truth.max().max()
    assert "of the hidden total" in str(found)


def test_a_meter_is_reset_once_and_its_fills_meet_the_next_reading():
    random = np.random.default_rng(0)
    truth = samples.frame(samples.meter(random, 400, 4))
    truth.iloc[210:, 1] -= truth.iloc[210, 1]
    table = samples.with_stretches_hidden(truth, random)
    table.iloc[200:220, 1] = np.nan
    filled = imputer().fit_transform(table)
    assert [len(falls(filled[each])) for each in filled] == [0, 1, 0, 0]
    assert np.nanmedian((filled - truth).abs().where(table.isna())) < 3
    ahead = forecaster(horizon=24).fit(table[:-24]).predict(truth[:-24])
    assert np.allclose(ahead.iloc[-1] - truth.iloc[-25], 48, atol=6)


def test_a_slipped_decimal_point_is_nothing_to_count_on_from():
    table = samples.frame(samples.meter(np.random.default_rng(0), 300, 3))
    model, slipped = forecaster().fit(table), table.copy()
    slipped.iloc[-1, 0] *= 10
    assert (model.predict(slipped) - model.predict(table)).abs().max().max() < 3


def test_a_daily_total_starts_again_at_its_own_hour():
    use = samples.frame(np.random.default_rng(0).gamma(9, 1 / 9, (400, 3)))
    totals = use.groupby((use.index - pd.Timedelta("9h")).date).cumsum()
    ahead = forecaster(horizon=24).fit(totals).predict(totals).a
    assert np.allclose(ahead, (ahead.index.hour - 9) % 24 + 1, atol=2.5)
    assert [time.hour for time in falls(ahead)] == [9]


def test_errors_and_baselines_go_around_the_circle():
    random = np.random.default_rng(0)
    table = samples.with_stretches_hidden(samples.frame(samples.north_wind(random, 300, 4)), random)
    for model in (imputer(), forecaster()):
        found = evaluate(
            model, table, baselines={"boosted trees": None} if hasattr(model, "horizon") else None
        )
        assert found.scores.mae.max() < 16
        assert found.to_dict()["band"]["coverage"] > 0.6
        assert found.estimator.score(table) > -16


def test_given_limits_hold_and_are_stored(tmp_path):
    table = samples.frame(samples.temperature(np.random.default_rng(0), 200, 3))
    table["wind"] = samples.north_wind(np.random.default_rng(0), 200, 1)
    model = forecaster(horizon=24, limits={"a": (3, 5)}, quantities={"b": "level"}).fit(table)
    estimators.save(model, tmp_path / "model")
    loaded = estimators.load(tmp_path / "model")
    assert (loaded.limits, loaded.quantities) == (model.limits, model.quantities)
    assert loaded.quantities_ == {"a": "level", "b": "level", "c": "level", "wind": "direction"}
    assert loaded.limits_ == {"a": (3, 5), "wind": (0, 360)}
    assert_frame_equal(loaded.predict(table), model.predict(table), check_exact=True)
    assert all(each.a.between(3, 5).all() for each in loaded.predict_quantiles(table).values())


@pytest.mark.parametrize("left", ["nothing", "a stuck stretch", "a few readings"])
def test_a_dead_station_follows_its_neighbours(left):
    random = np.random.default_rng(0)
    makers = {"temp": samples.temperature, "rh": samples.humidity}
    truth = pd.concat({n: samples.frame(f(random, 400, 6)) for n, f in makers.items()}, axis=1)
    table, station = truth.copy(), (slice(None), "c")
    table.loc[:, station] = np.nan
    if left != "nothing":
        kept = truth.index[100:108] if left == "a few readings" else truth.index[100:160]
        source = truth.loc[kept, station]
        table.loc[kept, station] = source if left == "a few readings" else source.iloc[0].values
    low, filled, high = imputer().fit(table).transform_quantiles(table).values()
    errors = (filled - truth).temp.c[200:]
    assert errors.std() < 0.7  # a constant has 4
    assert abs(errors.mean()) < (1 if left == "a few readings" else 2.5)  # stations differ by 1
    width = (high - low).temp.c
    assert width[200:].min() > 0
    assert left == "nothing" or width[300:].mean() > 1.5 * width[97:100].mean()


def test_an_outage_of_all_sensors_follows_the_season_and_its_band_widens():
    truth = samples.frame(samples.temperature(np.random.default_rng(0), 600, 4))
    table = truth.copy()
    table.iloc[300:372] = np.nan
    low, filled, high = imputer().fit(table).transform_quantiles(table).values()
    assert np.corrcoef(filled.a[300:372], samples.daily(600)[300:372, 0])[0, 1] > 0.8
    assert (filled - truth).iloc[[300, 371]].abs().max().max() < 2.5
    width = (high - low).a.to_numpy()
    assert width[336] > 2 * max(width[300], width[371])


def test_a_limit_that_was_inferred_gives_way_to_a_record():
    table = samples.frame(samples.temperature(np.random.default_rng(0), 400, 3).clip(None, 6))
    later = table.copy()
    later.iloc[-12:] = 15 + later.iloc[-12:] / 10
    later.iloc[-6, 0] = np.nan
    model = forecaster().fit(table)
    assert model.limits_["a"] == (None, 6)
    assert model.predict(later).min().min() > 12
    assert imputer().fit(table).transform(later).a.iloc[-6] > 12


@pytest.mark.slow
def test_with_many_channels_the_band_still_widens_in_long_gaps():
    random = np.random.default_rng(0)
    shared = 5 * samples.weather(random, 300, 1, 0.97)
    parts = [samples.frame(shared + samples.weather(random, 300, 4, 0.97)) for _ in range(10)]
    table = pd.concat(parts, axis=1, keys=list("qrstuvwxyz"))
    table.loc[table.index[[30, 60, 90, *range(180, 230)]], (slice(None), "a")] = np.nan
    model = imputer(max_epochs=15, scheme="free").fit(table)
    low, _, high = model.transform_quantiles(table).values()
    width = (high - low).xs("a", axis=1, level=1)
    assert (width[195:215].mean() > 1.3 * width.iloc[[30, 60, 90]].mean()).all()


def test_a_gauge_that_missed_the_big_storm_is_no_dry_gauge():
    random = np.random.default_rng(0)
    storms = np.zeros((400, 1))
    storms[40:48], storms[150:160], storms[300:310] = 1, 1, 8
    truth = samples.frame((storms * random.gamma(9, 1 / 9, (400, 6))).round(1))
    truth["f"] = 0.2 * (np.arange(400) == 90)  # nor does a blocked gauge's one drop tell of a storm
    table = truth.copy()
    table.iloc[80:380, 0] = np.nan
    model = imputer(quantities=dict.fromkeys(table, "amount"), scheme="free")
    filled = model.fit_transform(table).a[80:380]
    assert 0.75 < filled.sum() / truth.a[80:380].sum() < 1.33
    assert filled[truth.a == 0].sum() < 0.02 * filled.sum()


def test_a_flow_that_a_pump_drives_is_on_or_off():
    random = np.random.default_rng(0)
    flows = samples.pump(random, 300, 3) * random.normal(50, 2, (300, 3))
    table = samples.with_stretches_hidden(samples.frame(flows.round(1)), random)
    model = imputer().fit(table)
    ahead = forecaster(horizon=24).fit(table).predict_quantiles(table)
    for each in (*model.transform_quantiles(table).values(), *ahead.values()):
        assert ((each == 0) | (each > 40)).all().all()
    assert imputer(limits={"a": (None, None)}).fit_transform(table).a.between(1, 40).any()
    table.iloc[-20:] = 25.0  # the pumps are throttled
    table.iloc[-10, 0] = np.nan
    assert 10 < model.transform(table).a.iloc[-10] < 40


def test_the_last_value_is_blended_only_into_a_channel_where_it_is_among_the_best():
    random = np.random.default_rng(0)
    parts = {
        "drifting": samples.frame(random.normal(size=(400, 4)).cumsum(0)),
        "daily": samples.frame(5 * samples.daily(400) + random.normal(size=(400, 4))),
    }
    weights = forecaster(horizon=6).fit(pd.concat(parts, axis=1)).blend_["last value"].mean(0)
    assert weights[0] > 0.05
    assert weights[1] == 0


def test_a_file_of_one_site_is_not_drawn_to_the_means_of_the_absent_ones():
    random = np.random.default_rng(0)
    shared = 10 * samples.weather(random, 600, 1, 0.99)
    table = samples.frame(shared + random.normal(0, 0.5, (600, 5)))
    peak = table.a[100:].abs().argmax() + 100
    history, model = table[:peak], forecaster(max_epochs=4).fit(table)
    assert np.allclose(model.predict(history[["a"]]).a, model.predict(history).a, atol=1)
    gapped = samples.with_stretches_hidden(table[["a"]], random, 0.2, (1, 8))
    model, hidden = imputer(max_epochs=8, scheme="free").fit(table), gapped.a.isna()
    low, filled, high = (each.a[hidden] for each in model.transform_quantiles(gapped).values())
    line = gapped.a.interpolate(limit_direction="both")[hidden]
    assert (filled - table.a).abs().mean() < 1.1 * (line - table.a).abs().mean()
    assert 0.7 < table.a[hidden].between(low, high).mean() < 0.95


def test_an_outage_of_all_gauges_gets_their_usual_rain():
    truth = samples.frame(samples.rain(np.random.default_rng(0), 1_000, 5))
    table = truth.copy()
    table.iloc[200:300] = table.iloc[600:700] = np.nan
    filled = imputer(scheme="free").fit_transform(table)
    assert 0.75 < filled[table.isna()].mean().mean() / table.mean().mean() < 1.33
