"""Judging a table of runs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

from sortweave import studies
from sortweave._cli import app
from sortweave.studies import _frames, _paired, _statistics
from tests.pages import Page

RANDOM = np.random.default_rng(0)
PLAIN = RANDOM.normal(5, 1, 8)
OWA = PLAIN - RANDOM.uniform(0.05, 0.2, 8)
RUNS = pd.DataFrame(
    {"variant": ["plain"] * 8 + ["=owa"] * 8, "fold": [*range(8)] * 2, "val/rmse": [*PLAIN, *OWA]}
)


def compare(runs=RUNS, **options):
    return studies.compare(runs, **{"score": "val/rmse", "lower_is_better": True, **options})


def test_pairs_show_what_independent_runs_cannot():
    apart = compare().summary.iloc[1]
    assert apart.verdict == "no detectable difference"
    assert apart.p_value == pytest.approx(stats.mannwhitneyu(OWA, PLAIN, alternative="less").pvalue)
    results = compare(RUNS.sample(frac=1, random_state=0), paired_by="fold", reference="plain")
    row = results.summary.set_index("variant").loc["=owa"]
    assert (row.verdict, row.p_value) == ("better", pytest.approx(1 / 256))
    assert (row.ci_low, row.ci_high) == pytest.approx(
        stats.ttest_rel(OWA, PLAIN).confidence_interval()
    )
    assert (list(results.summary), results.report) == (list(_frames._SUMMARY_COLUMNS), None)


def test_a_verdict_of_worse_has_the_p_value_of_that_direction():
    results = compare(paired_by="fold", reference="=OWA")
    row = results.summary.iloc[0]
    assert (row.verdict, row.p_value, row.p_holm) == ("worse", 1 / 256, 1 / 256)
    assert "p = 0.004" in results.answer


@pytest.mark.parametrize("cell", ["", "NaN", "Infinity", "-inf", "-"])
@pytest.mark.parametrize("paired_by", [None, "fold"])
def test_dropping_runs_without_a_score_never_makes_a_winner(cell, paired_by):
    RUNS.assign(**{"val/rmse": [*PLAIN, *OWA[:5] - 9, *[cell] * 3]}).to_csv("runs.csv")
    row = compare("runs.csv", paired_by=paired_by).summary.iloc[1]
    assert (row.runs, row.diverged, row.verdict) == (8, 3, "no detectable difference")


def test_a_score_that_is_not_final_and_a_variant_in_two_spellings_are_refused():
    crashed = RUNS.assign(State=["finished"] * 15 + ["Crashed"])
    with pytest.raises(ValueError, match=r"found 'Crashed' in row 15\. Empty its score"):
        compare(crashed)
    assert compare(crashed.assign(**{"val/rmse": [*PLAIN, *OWA[:7], None]})).summary.diverged[1]
    with pytest.raises(ValueError, match="'plain' and 'Plain' differ only in letter case"):
        compare(RUNS.assign(variant=["plain"] * 6 + ["Plain"] * 2 + ["owa"] * 8))


def test_the_command_writes_a_report_and_keeps_text_as_text():
    RUNS.assign(State="finished").to_csv("runs.csv", sep=";", decimal=",")
    line = "compare runs.csv --score VAL/RMSE --lower-is-better --paired-by fold --out"
    for _ in ("first", "again"):
        printed = CliRunner().invoke(app, f"{line} out").stdout
    assert '"=owa" beats "plain"' in printed
    assert "'=owa" in Path("out/summary.csv").read_text()
    page = Page(Path("out/report.html"))
    assert "signed-rank" in " ".join(page.text)
    assert "accuracy" not in " ".join([*page.text, *page.picture_texts()]).lower()
    Path("report.html").write_text("mine")
    refused = CliRunner().invoke(app, f"{line} .")
    assert (refused.exit_code, Path("report.html").read_text()) == (2, "mine")


def test_numbers_and_several_columns_name_variants():
    runs = RUNS.assign(width=[8.0] * 8 + [16.0] * 8, depth=2)
    assert list(compare(runs, by="width", reference=16).summary.reference.dropna()) == ["16"]
    assert compare(runs, by=["width", "depth"]).summary.variant[1] == "width=16, depth=2"


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        (RUNS, {"score": "val_rmse"}, "Did you mean 'val/rmse'"),
        (RUNS.assign(kind="x"), {"score": "kind"}, "Expected a number in column 'kind'.*'x'"),
        (RUNS.assign(none=np.nan), {"score": "none"}, "Expected numbers .* found none"),
        (RUNS, {"by": "model"}, "with `by`"),
        (RUNS, {"reference": "plane"}, "Did you mean 'plain'"),
        (RUNS[:-1], {"paired_by": "fold"}, "'=owa' has none for '7'"),
        (RUNS[1:], {"paired_by": "fold"}, "'plain' has none for '0'"),
        (RUNS.assign(fold=RUNS.fold // 2), {"paired_by": "fold"}, "has several for '0'"),
        (RUNS[:9], {}, "found one run of '=owa'"),
        (RUNS[:8], {}, "at least 2 variants"),
        (RUNS.replace({"plain": ""}), {}, "Expected a variant's name"),
    ],
)
def test_mistakes(runs, options, message):
    with pytest.raises(ValueError, match=message):
        compare(runs, out="out", **options)
    assert not Path("out").exists()


@pytest.mark.parametrize("pairs", [7, 30, 200])
def test_the_detectable_gain_of_pairs_is_found_four_times_in_five(pairs):
    differences = np.random.default_rng(1).normal(0, 2, pairs)
    gain = _paired.detectable(differences, np.zeros(pairs), 0.05)
    simulated = np.random.default_rng(2).normal(gain, differences.std(ddof=1), (2000, pairs))
    found = stats.wilcoxon(simulated, alternative="greater", axis=1).pvalue < 0.05
    assert found.mean() == pytest.approx(0.8, abs=0.03)


def test_the_limit_for_many_runs_continues_that_for_few():
    runs = np.random.default_rng(1).normal(size=(2, 142))
    few, many = (_statistics.detectable(*runs[:, :count], 0.05) for count in (141, 142))
    assert few == pytest.approx(many, rel=0.08)
    assert [_paired.seeds_needed(comparisons) for comparisons in (1, 2, 4)] == [5, 6, 7]


@pytest.mark.parametrize(
    "scaled",
    [lambda x: x / 100, lambda x: x * 0.01, lambda x: x / 7 + 1e3, lambda x: np.float32(x / 100)],
)
def test_rounding_breaks_no_tie_between_pairs(scaled):
    base, other = np.array([[94, 95, 94, 85, 93, 92, 90], [97, 95, 93, 87, 94, 93, 91]])
    exact = _paired.p_greater(other.tolist(), base.tolist())
    assert exact == pytest.approx(0.078, abs=1e-3)
    assert _paired.p_greater(scaled(other).tolist(), scaled(base).tolist()) == exact
    assert _paired.p_greater([0.1 + 0.2] * 6, [0.3] * 6) == 1
