"""What a report says about its runs."""

import csv
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from scipy import stats
from typer.testing import CliRunner

import sortweave
from sortweave import graphs, nn, studies
from sortweave._cli import app
from sortweave.studies._analysis import Analysis
from sortweave.studies._answer import answer, cautions
from sortweave.studies._folder import Outcome
from sortweave.studies._layers import LayerWatcher, read_layers
from sortweave.studies._manifest import Entry, Manifest
from tests.helpers import FIXTURES
from tests.pages import Page
from tests.studies.helpers import TINY, run

LOW, HIGH, MIXED = [80, 81, 82, 83, 84], [90, 91, 92, 93, 94], [79, 80.5, 82.5, 83.5, 85]


def analysis(reference, seeds=None, **variants):
    """Of accuracies in percent, where None is a run that diverged."""
    scores = {"plain": reference, **variants}
    blank = {"key": "", "settings": {}, "published": None, "departures": {}, "held_out": 100}
    entries = [Entry(name=n, references=["plain"] * (n != "plain"), **blank) for n in scores]
    words = dict.fromkeys(["name", "description", "source", "scale"], "")
    manifest = Manifest(seeds=seeds or len(reference), compare_on="test", variants=entries, **words)

    def outcome(score):
        status = "finished" if score else "diverged"
        return Outcome(0, Path(), {"status": status, "test_accuracy": score and score / 100})

    return Analysis(manifest, {name: list(map(outcome, each)) for name, each in scores.items()})


@pytest.mark.parametrize(
    ("found", "sentence"),
    [
        (
            analysis(LOW, a=HIGH),
            'In test accuracy, "a" beats "plain" by 10.00 points (95% interval +7.69 to +12.31, '
            "p = 0.004).",
        ),
        (analysis(HIGH, a=LOW), '"a" trails "plain" by 10.00 points'),
        (analysis(LOW, a=MIXED), '"a" shows no detectable difference from "plain" (+0.10 points'),
        (
            analysis(LOW, a=HIGH, b=MIXED, c=[95, 96, 97, 98, 99]),
            '"a" and "c" beat "plain" by 10.00 to 15.00 points; "b" shows no detectable',
        ),
        (analysis(LOW[:3], a=HIGH[:3]), "nothing can reach significance under 4 seeds"),
        # Tied runs give SciPy's approximation a p of 0.02, which three runs cannot support.
        (analysis([80] * 3, a=[90] * 3), "Too few runs to tell"),
        # Here they give 0.006 instead of 0.004, and ten comparisons need less than 0.005.
        (analysis(LOW, **dict.fromkeys("abcdefghij", (90, *HIGH[:4]))), "under 6 seeds"),
        (analysis(LOW, 9, a=HIGH), "So far, in test accuracy"),
        (analysis(LOW * 3, a=[*HIGH, *HIGH, *HIGH[:3], None, None]), "though not on average"),
        (analysis(LOW), 'the mean test accuracy is: "plain" 82.00%'),
        (analysis([], 3, a=[]), "No run has finished yet."),
    ],
)
def test_the_answer(found, sentence):
    assert sentence in answer(found)


def test_a_margin_of_a_few_samples_is_flagged():
    assert cautions(analysis(LOW, a=HIGH)) == []
    assert "under 5 of the 100 test samples" in cautions(analysis(LOW, a=[85] * 4 + [86]))[0]


def test_holm_can_take_significance_away():
    near = [82.5, 83.5, 85, 86, 87]
    assert analysis(LOW, a=near).comparisons[0].verdict == "better"
    found = analysis(LOW, a=near, b=MIXED, c=MIXED, d=MIXED)
    assert found.comparisons[0].verdict == "no detectable difference"
    assert "could reliably find only a gain of at least" in cautions(found)[0]


@pytest.mark.parametrize("split", ["test", "validation"])
@pytest.mark.usefixtures("no_pictures")
def test_the_summary_follows_from_runs_csv_and_scipy(split):
    run(TINY | {"compare_on": split}, seeds=5, overrides={"data.validation": 0.1})
    runs, summary = pd.read_csv("out/runs.csv"), pd.read_csv("out/summary.csv").iloc[1]
    narrow, wide = (runs[f"{split}_accuracy"][runs.variant == n] for n in ("narrow", "wide"))
    expected = stats.mannwhitneyu(wide, narrow, alternative="greater").pvalue
    assert (summary.variant, summary.reference, summary.runs) == ("wide", "narrow", 5)
    assert [summary.p_value, summary.p_holm] == pytest.approx([expected] * 2, rel=1e-12)
    assert [summary["mean"], summary["std"]] == pytest.approx([wide.mean(), wide.std()])
    assert summary.ci_low < summary.difference == pytest.approx(wide.mean() - narrow.mean())
    assert ("Test accuracy" in Path("out/report.html").read_text()) == (split == "test")


def test_a_diverged_run_is_shown_and_ranked_worst(trained):
    wild = {"training": {"optimizer": "sgd", "learning_rate": 1e30}}
    study = TINY | {"seeds": 4, "variants": {"calm": {}, "wild": wild}}
    results = run(study)
    assert list(results.runs.status) == ["finished"] * 4 + ["diverged"] * 4
    assert results.runs.test_accuracy[4:].isna().all()
    row = results.summary.iloc[1]
    assert (row.runs, row.diverged, row["mean"], row.verdict) == (4, 4, 0, "worse")
    assert "Runs diverged: 4 of" in results.report.read_text()
    run(study)
    assert len(trained) == 8


@pytest.mark.usefixtures("no_pictures")
def test_published_figures_are_marked_where_the_settings_differ():
    study = TINY | {"seeds": 1, "variants": {"a": {"published": {"accuracy": 92.44, "std": 0.17}}}}
    same = run(study, overrides={"training.threads": 2})
    assert list(same.summary.iloc[0][-3:]) == [0.9244, 0.0017, "same"]
    assert "†" not in same.report.read_text()
    other = run(study, overrides={"training.epochs": 1})
    assert "92.44 ± 0.17 †" in str(other)
    assert re.search(r"training.epochs.{1,40}>1<.{1,40}>2<", other.report.read_text())


@pytest.mark.usefixtures("no_pictures")
def test_a_sample_of_a_data_set_is_not_taken_for_the_published_one(data_root):
    (data_root / "cifar-100-binary").mkdir(parents=True)
    for name in ("train.bin", "test.bin"):
        (data_root / "cifar-100-binary" / name).write_bytes(bytes(3074 * 4))
    variants = {"a": {"published": {"accuracy": 69.74}}}
    results = run(TINY | {"seeds": 1, "data": {"name": "cifar100"}, "variants": variants})
    assert list(results.summary.published_settings) == ["different"]


@pytest.mark.filterwarnings("error")
def test_names_stay_text_everywhere():
    names = ["<script>x</script>", "=1+1", "_a$\\frac$ & 5%|", "脳波"]
    variants = {name: {"model.units": units} for units, name in enumerate(names, 2)}
    results = run(TINY | {"seeds": 1, "variants": variants, "description": "<b>"})
    page = Page(results.report)
    assert not page.tags & {"script", "b", "link"}
    assert all(link.startswith("data:") for link in page.links)
    assert set(names) <= set(page.text) & set(page.picture_texts())
    for name in ("runs.csv", "summary.csv"):
        with Path("out", name).open(encoding="utf-8") as file:
            assert [row["variant"] for row in csv.DictReader(file)] == [
                names[0],
                "'=1+1",
                *names[2:],
            ]
    assert list(results.runs.variant) == names
    latex, markdown = (Path(f"out/tables.{kind}").read_text("utf-8") for kind in ("tex", "md"))
    assert r"\_a\$\textbackslash{}frac\$ \& 5\%\textbar{} & 1 &" in latex
    assert r"| \_a\$\\frac\$ \& 5%\| | 1 |" in markdown


def test_the_share_of_changed_edges_and_dead_operators_by_hand():
    layer, owa = nn.ReceptiveGraphConv(graphs.grid((4,)), 1, 3, init="circulant"), nn.OWA(3, 2)
    watcher = LayerWatcher(torch.nn.Sequential(layer, owa), (4,), scrambled=False)
    with torch.no_grad():
        layer.scheme += 0.3
        layer.scheme[:2, 0] = -5  # 2 of the 10 edges, which began on weights 1 and 2
        owa.weight[0] = -1
    layers = watcher.layers()
    assert (layers["0"].changed, layers["1"].dead) == (0.2, 1)


@pytest.mark.usefixtures("no_pictures")
def test_a_scrambled_graph_is_drawn_on_the_true_pixels(tmp_path):
    changes = {"graph": {"kind": "covariance", "k": 3}, "model.first": "graph", "model.maps": 2}
    row = run(TINY | {"seeds": 1, "data": {"scramble": True}, "variants": {"a": changes}}).runs
    view = read_layers(tmp_path / "out" / row.folder[0] / "layers.safetensors", "")["first"].view
    sources, targets = view.graph.positions[view.graph.edge_index]
    assert (sources - targets).norm(dim=1).median() == 1
    model = sortweave.load(tmp_path / "out" / row.folder[0] / "model.safetensors")
    assert torch.equal(view.rows, model.first.scheme[view.graph.edge_index[1] == view.focus])


def test_the_command_reports_a_format_version_1_folder(tmp_path):
    shutil.copytree(FIXTURES / "v1" / "study", tmp_path / "out")
    printed = CliRunner().invoke(app, ["report", "out"], catch_exceptions=False).stdout
    assert printed.splitlines()[-1] == "Report: out/report.html"
    page = Page(tmp_path / "out/report.html")
    assert {"Learning curves", "Time per epoch", "OWA operators", "Graph schemes"} < set(page.text)
    assert {"Orness", "Dispersion", "Dominant weight"} < set(page.picture_texts())

    manifest = json.loads(Path("out/study.json").read_text())
    Path("out/study.json").write_text(json.dumps(manifest | {"version": 2}))
    for folder, words in [("out", "Upgrade sortweave"), ("absent", "with study.json in it")]:
        refused = CliRunner().invoke(app, ["report", folder], catch_exceptions=False)
        assert (refused.exit_code, words in refused.stderr) == (2, True)


def test_the_commands_list_studies_and_their_runs():
    def command(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    assert [line.split()[0] for line in command("studies").splitlines()] == studies.study_names()
    assert command("studies", "quickstart") == studies.study_text("quickstart")
    listed = command("study", "quickstart", "--variant", "graph", "--seeds", "2", "--dry-run")
    assert [line.split()[0] for line in listed.splitlines()[1:5]] == ["conv"] * 2 + ["graph"] * 2
    assert "nothing can reach significance under 4 seeds" in listed
