"""What a series model takes from other sensors, and what it says of that."""

import numpy as np
import pandas as pd
import pytest
import torch

from sortweave import estimators, graphs
from sortweave.evaluation import evaluate
from tests.helpers import FIXTURES
from tests.series.samples import forecaster, imputer, waves, with_gaps


def river(rows=400):
    """Noise that reaches each gauge a step after the one before, and a gauge apart."""
    random = np.random.default_rng(0)
    flow = random.normal(size=rows + 3)
    gauges = {name: flow[3 - lag :][:rows] for lag, name in enumerate("abcd")}
    return pd.DataFrame(gauges | {"apart": random.normal(size=rows)}) + random.normal(
        0, 0.1, (rows, 5)
    )


def test_the_most_useful_source_is_upstream_and_the_report_names_it(tmp_path, no_drawing):
    found = evaluate(forecaster(horizon=1, season=0), river())
    best = found.estimator.sources_.groupby("sensor").first()
    assert list(best.source[["b", "c", "d"]]) == ["a", "b", "c"]
    assert best.usefulness["apart"] < 0.3 < best.usefulness["b"]
    found.write_html(tmp_path / "report.html")
    assert f"a ({best.usefulness['b']:.2f})" in (tmp_path / "report.html").read_text()
    assert found.scores.mae["autoregression"] < 0.7 * found.scores.mae["ridge regression"]
    assert f"made {found.to_dict()['blend']['network']:.0%} of the blend" in str(found)


def test_sources_and_edge_features_come_from_the_training_rows_alone():
    series, changed = river(), river()
    changed.iloc[320:] = series.iloc[320:, ::-1].to_numpy() * 3

    def sources(model):
        return model.preprocessor_.sources

    one, other = (sources(evaluate(forecaster(), x).estimator) for x in (series, changed))
    assert one.useful == other.useful
    assert torch.equal(one.features, other.features)
    assert torch.equal(one.ranked, other.ranked)
    assert not torch.equal(sources(forecaster().fit(changed)).features, one.features)


def test_a_given_edge_is_favoured_and_is_a_feature():
    series = river().assign(
        twin=lambda frame: frame.a + np.random.default_rng(1).normal(0, 0.1, 400)
    )
    graph = graphs.Graph([[5], [1]], 6, weights=[2.0])
    sources = forecaster(graph, neighbors=2, season=0).fit(series).preprocessor_.sources
    assert sources.useful.edge_index[:, sources.useful.weights == 2].tolist() == [[5], [1]]


@pytest.mark.parametrize(
    ("series", "verdict"),
    [
        (river(), "The graph helped"),
        (river()[["a", "apart"]], "The graph made no clear difference"),
    ],
)
def test_the_control_says_whether_the_graph_helped(series, verdict):
    model = forecaster(horizon=1, season=0, max_epochs=15, scheme="computed")
    found = evaluate(model, series, graph_control=True, baselines={"boosted trees": None})
    assert verdict in str(found)
    gap = found.to_dict()["graph_control"]
    assert gap["gap_low"] < gap["control"] - gap["network"] < gap["gap_high"]


@pytest.mark.slow
def test_an_imputer_s_control_sees_no_other_sensor():
    level = np.random.default_rng(0).normal(size=(300, 1))
    series = with_gaps(pd.DataFrame(level + np.random.default_rng(1).normal(0, 0.1, (300, 4))))
    found = evaluate(imputer(max_epochs=25, season=0), series, graph_control=True)
    gap = found.to_dict()["graph_control"]
    assert gap["network"] < 0.5 < gap["control"]
    assert found.scores.mae["regression on other sensors"] < 0.25


@pytest.mark.parametrize("make", [forecaster, imputer])
@pytest.mark.parametrize("scheme", ["computed", "free"])
def test_each_scheme_can_be_asked_for_and_is_stored(make, scheme, tmp_path):
    series = with_gaps(waves())
    model = make(scheme=scheme).fit(series)
    estimators.save(model, tmp_path / "model")
    stored = estimators.load(tmp_path / "model")
    assert model.scheme_ == stored.scheme_ == scheme
    assert any("scheme_map" in key for key in stored.networks_[0].state_dict()) == (
        scheme != "free"
    )
    assert stored.score(series) == model.score(series)
    assert stored.sources_.equals(model.sources_)


def test_auto_keeps_the_scheme_that_validates_clearly_better():
    def loss(scheme):
        model = forecaster(horizon=1, season=0, max_epochs=6, scheme=scheme).fit(river())
        return model.scheme_, min(epoch["validation_loss"] for epoch in model.history_)

    computed, free = loss("computed"), loss("free")
    assert loss("auto") == (free if free[1] < 0.98 * computed[1] else computed)


@pytest.mark.slow
def test_bands_on_filled_values_hold_and_widen_in_long_gaps():
    random = np.random.default_rng(0)
    truth = pd.DataFrame(random.normal(size=(1_500, 3)).cumsum(0))
    long = np.repeat(random.random((60, 3)) < 0.1, 25, 0)
    single = (random.random(truth.shape) < 0.05) & ~long
    series = truth.mask(long | single)
    model = imputer(max_epochs=12, season=0, validation_fraction=0.2).fit(series)
    low, median, high = model.transform_quantiles(series).values()
    assert median.equals(model.transform(series))
    assert (low <= median).all().all()
    assert (median <= high).all().all()
    width, held = (high - low).to_numpy(), ((low <= truth) & (truth <= high)).to_numpy()
    assert width[long].mean() > 1.5 * width[single].mean()
    assert not width[~(long | single)].any()
    assert 0.68 < held[long | single].mean() < 0.92


def test_an_imputer_of_version_1_has_no_quantiles():
    model = estimators.load(FIXTURES / "second_release/imputer.safetensors")
    assert model.scheme == model.scheme_ == "free"
    with pytest.raises(ValueError, match="Fit it again"):
        model.transform_quantiles(waves())


def test_a_sensor_without_any_reading_has_a_band_too():
    series = waves(100).assign(e=np.nan)
    with pytest.warns(UserWarning, match="mean stands in"):
        low, median, high = imputer().fit(series).transform_quantiles(series).values()
    assert ((low.e < median.e) & (median.e < high.e)).all()
