"""`evaluate` for a forecaster or an imputer, and scikit-learn's conventions for both."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from pandas.testing import assert_frame_equal
from sklearn.exceptions import NotFittedError
from sklearn.impute import KNNImputer
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sortweave.evaluation import evaluate
from tests.pages import Page
from tests.series.samples import forecaster, imputer, waves, with_gaps

WAVES, GAPS = waves(), with_gaps(waves())
NO_TREES = {"boosted trees": None}


def last_row(history, horizon):
    return np.repeat(np.asarray(history)[-1:], horizon, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "series",
    [
        WAVES,
        WAVES.sample(frac=1, random_state=0),
        WAVES.to_period(),
        WAVES.set_axis(WAVES.index.astype(str)),
        WAVES.to_numpy(),
        WAVES.to_numpy().reshape(160, 2, 2),
        WAVES[["a"]],
    ],
    ids=["frame", "shuffled", "periods", "text", "array", "channels", "one sensor"],
)
@pytest.mark.usefixtures("no_drawing")
def test_a_function_is_scored_as_a_built_in_baseline_is(series, tmp_path):
    evaluation = evaluate(forecaster(), series, baselines=NO_TREES | {"mine": last_row}, refit=True)
    scores, found = evaluation.scores, evaluation.predictions
    assert (scores.index[0], scores.index[-1]) == ("graph network", "mine")
    assert np.allclose(scores.loc["mine"], scores.loc["last value"], atol=1e-5)
    assert len(found) == 30 * 3 * np.prod(series.shape[1:])
    assert evaluation.importance is None
    evaluation.write_html(tmp_path / "report.html")


def test_a_function_gets_a_copy_of_every_step_before_the_origin():
    series, seen = WAVES.drop(WAVES.index[140:142]).assign(open=1.0 * (np.arange(158) % 2)), []

    def spoiler(history, horizon):
        seen.append(history.copy())
        rows = history.ffill().iloc[[-1] * horizon][list("dcba")]
        history.iloc[:] = 0
        return rows

    model = forecaster(past_covariates=["open"])
    scores = evaluate(model, series, baselines=NO_TREES | {"mine": spoiler}).scores
    assert scores.mae["mine"] == pytest.approx(scores.mae["last value"])
    assert_frame_equal(seen[-1], series.reindex(WAVES.index)[:157], check_freq=False)


def test_forecasts_that_fail_or_have_gaps_are_named():
    own = {
        "raises": lambda history, horizon: history["e"],
        "short": lambda history, horizon: history[-1:],
        "turned": lambda history, horizon: history[-horizon:].T,
        "empty": lambda history, horizon: last_row(history, horizon) * np.nan,
        "gaps": last_row,
    }
    with pytest.warns(UserWarning, match="failed, and is not scored"):
        evaluation = evaluate(forecaster(), GAPS, baselines=NO_TREES | own)
    causes = ["KeyError: 'e'", "(3, 4); found (1, 4)", "found (4, 3)", "no finite", "no number for"]
    for name, cause, caution in zip(own, causes, evaluation.cautions, strict=False):
        assert (repr(name) in caution, cause in caution) == (True, True), caution
    assert list(evaluation.scores.index[-2:]) == ["autoregression", "gaps"]
    assert evaluation.scores.mae["gaps"] == pytest.approx(evaluation.scores.mae["last value"])


def test_twelve_origins_at_a_horizon_of_twelve_give_no_interval():
    evaluation = evaluate(forecaster(horizon=12), WAVES[:115], baselines=NO_TREES)
    assert evaluation.to_dict()["origins"] == 12
    assert evaluation.scores.gap_low.isna().all()
    assert "no interval can be had from only 12 origins whose" in evaluation.answer


@pytest.mark.slow
def test_an_imputer_beside_a_transformer_and_a_function(tmp_path):
    own = {"knn": KNNImputer(), "line": lambda x: x.interpolate(limit_direction="both")}
    with pytest.warns(UserWarning, match="'dropped' failed"):
        found = evaluate(imputer(), GAPS[::-1], baselines=own | {"dropped": lambda x: x.dropna()})
    scores, cells = found.scores, found.predictions
    assert list(scores.index[-2:]) == ["knn", "line"]
    assert scores.mae["line"] == pytest.approx(scores.mae["linear interpolation"], rel=1e-5)
    assert list(cells.truth) == [
        GAPS.at[*cell] for cell in zip(cells.time, cells.sensor, strict=True)
    ]
    assert (cells.knn - cells.truth).abs().mean() == pytest.approx(scores.mae["knn"])
    found.write_html(tmp_path / "report.html")
    assert {"knn", "Filled"} < set(Page(tmp_path / "report.html").picture_texts())


@pytest.mark.usefixtures("no_drawing")
def test_an_imputer_on_gaps_whose_truth_is_known(tmp_path):
    found = evaluate(imputer(), GAPS[:100], test=(GAPS[100:], WAVES[100:][list("dcba")]))
    errors = (found.estimator.transform(GAPS[100:]) - WAVES)[GAPS.isna()].abs()
    assert found.scores.mae.iloc[0] == pytest.approx(np.nanmean(errors))
    assert len(found.predictions) == GAPS[100:].isna().sum().sum()
    found.write_html(tmp_path / "report.html")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (forecaster(), {"y": WAVES.a}, "`y` is not for a forecaster"),
        (forecaster(), {"folds": 3}, "`folds` is not for a forecaster.*`test_share`"),
        (forecaster(), {"groups": WAVES.a}, "`groups` is not for a forecaster"),
        (forecaster(), {"split": "random"}, "tested on the last rows"),
        (
            forecaster(),
            {"baselines": {"knn": KNNImputer()}},
            r"'knn' must be a function f\(history",
        ),
        (forecaster(horizon=90), {}, "horizon of 90 needs at least"),
        (imputer(), {"test_share": 0.5}, "`test_share` is not for an imputer"),
        (imputer(), {"baselines": {"knn": KNNImputer}}, "'knn' must be a transformer"),
        (imputer(), {"test": (GAPS, GAPS)}, "readings in the tested series' gaps"),
        (imputer(), {"test": (GAPS, WAVES[::-1])}, "the rows of the series"),
        (make_pipeline(imputer()), {}, "found a Pipeline"),
    ],
)
def test_an_option_that_does_not_fit_the_job_is_refused(model, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(model, GAPS, **options)


def test_a_forecaster_s_score_is_minus_its_error():
    model, later = forecaster(window=6).fit(WAVES[:140]), WAVES[140:]
    with pytest.warns(UserWarning, match="shorter than the season"):
        errors = [(model.predict(later[:t]) - later).abs() for t in range(6, 18)]
    assert model.score(later) == pytest.approx(-np.nanmean(errors), rel=1e-5)
    with pytest.raises(ValueError, match="3 rows after the first 6"):
        model.score(later[:8])


@pytest.mark.slow
@pytest.mark.parametrize("model", [forecaster(window=6, blend=False), imputer()])
def test_a_search_prefers_the_model_that_learns(model):
    grid = {"learning_rate": [1e-7, 2e-2]}
    search = GridSearchCV(
        model.set_params(max_epochs=8), grid, cv=TimeSeriesSplit(2), error_score="raise"
    )
    shared = np.random.default_rng(1).normal(0, 4, (300, 1))  # only neighbours can fill it in
    assert search.fit(with_gaps(waves(300) + shared)).best_params_ == {"learning_rate": 2e-2}
    assert search.n_features_in_ == 4


def test_a_pipeline_fills_scales_and_forecasts_under_the_columns_names():
    pipeline = make_pipeline(imputer(), StandardScaler(), forecaster(past_covariates=["d"]))
    pipeline.set_output(transform="pandas").fit(GAPS)
    assert list(pipeline.predict(GAPS)) == list(pipeline[-1].get_feature_names_out()) == list("abc")
    assert (
        list(pipeline[:-1].get_feature_names_out())
        == list(pipeline.feature_names_in_)
        == list("abcd")
    )
    assert -0.5 < pipeline.score(GAPS) < 0


def test_set_output_never_puts_a_name_on_another_sensor():
    model = imputer().fit(GAPS)
    expected, turned = model.transform(GAPS), GAPS[list("dcba")]
    with sklearn.config_context(transform_output="pandas"):
        assert_frame_equal(model.transform(turned), expected)
    assert list(model.transform(turned)) == list("dcba")
    assert_frame_equal(model.set_output(transform="pandas").transform(turned), expected)
    cube = imputer().set_output(transform="pandas").fit_transform(GAPS.to_numpy().reshape(-1, 2, 2))
    assert (type(cube), list(cube)) == (pd.DataFrame, ["x0", "x1", "x2", "x3"])


@pytest.mark.parametrize("model", [forecaster(), imputer()])
def test_the_fitted_attributes_come_with_the_fit(model):
    assert not hasattr(model, "n_features_in_")
    with pytest.raises(NotFittedError):
        model.get_feature_names_out()
    assert model.fit(GAPS.to_numpy()).n_features_in_ == 4
    assert not hasattr(model, "feature_names_in_")
