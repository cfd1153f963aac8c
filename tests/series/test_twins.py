"""What two parts of the product both do, they do alike."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from sortweave import UserError, estimators, graphs, nn, studies
from sortweave.estimators import ReceptiveGraphDetector
from sortweave.evaluation import evaluate
from sortweave.studies._plan import plan_study
from sortweave.studies._reader import read_study
from tests.helpers import command
from tests.pages import Page
from tests.series.samples import forecaster, imputer, waves, with_gaps

pytestmark = pytest.mark.usefixtures("no_drawing")

GAPS = with_gaps(waves(120, 5))
CHAIN = graphs.Graph([[0, 1, 2, 3], [1, 2, 3, 4]], 5, names=list("abcde"))


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("make", [forecaster, imputer])
@pytest.mark.parametrize(("scheme", "edges"), [("computed", 25), ("free", 9)])
def test_the_graph_that_is_shown_is_the_one_that_the_layers_use(make, scheme, edges):
    found = evaluate(make(CHAIN, scheme=scheme), GAPS)
    estimators.save(found.estimator, "model")
    for model in (found.estimator, estimators.load("model")):
        assert {layer.graph for layer in nn.graph_layers(model.networks_[0])} == {model.graph_}
        assert (model.graph_.num_edges, model.graph_.names) == (edges, CHAIN.names)
    found.write_html("report.html")
    assert f"; {edges} in a layer" in " ".join(Page(Path("report.html")).text)


def test_a_detectors_graph_has_the_sources_that_it_reads():
    series = waves(200, 5).assign(e=np.random.default_rng(1).normal(size=200))
    model = ReceptiveGraphDetector(CHAIN, max_epochs=1, random_state=0).fit(series)
    sources, targets = model.graph_.edge_index
    assert sources[targets == 4].tolist() == [4]  # the given edge from 3 explains nothing
    for source in range(4):
        moved = series.copy()
        moved.iloc[:, source] += 1
        before, after = (model._inspect(model._read(x)).estimates for x in (series, moved))
        changed = torch.from_numpy((before != after).any(0)).nonzero()[:, 0]
        assert set(targets[sources == source].tolist()) - {source} <= set(changed.tolist())
        assert 4 not in changed


@pytest.mark.parametrize(
    "make", [forecaster, imputer, lambda graph: ReceptiveGraphDetector(graph, max_epochs=1)]
)
def test_each_estimator_names_a_spare_node(make):
    with pytest.warns(UserWarning, match="no column for 'e': left out of the graph"):
        assert make(CHAIN).fit(GAPS[list("abcd")]).graph_.num_nodes == 4


@pytest.mark.parametrize(
    ("function", "keys", "neighbors"),
    [("check", {}, 11), ("forecast", {"horizon": 2}, 9), ("check", {"model": {"neighbors": 4}}, 4)],
)
def test_a_studys_coordinates_give_the_estimators_own_number_of_neighbors(
    function, keys, neighbors
):
    table = waves(60, 14)
    table.to_csv("table.csv")
    places = np.random.default_rng(0).random((14, 2))
    pd.DataFrame(places, pd.Index(table.columns, name="name"), ["x", "y"]).to_csv("places.csv")
    files = {"table": "table.csv", "coordinates": "places.csv"}
    study = {"function": function, "seeds": 1, "variants": {"only": {}}, **files, **keys}
    _, (planned,) = plan_study(read_study(study))
    assert planned.order.arguments["coordinates"].num_edges == 14 * neighbors


def test_compare_names_arguments_in_python_and_flags_in_the_command():
    runs = pd.DataFrame({"model": list("aabb"), "score": [1.0, 2.0, 3.0, 4.0]})
    with pytest.raises(UserError, match="variants with `by`") as caught:
        studies.compare(runs, score="score")
    assert "--" not in str(caught.value)
    runs.to_csv("runs.csv", index=False)
    assert "variants with --by" in command("compare runs.csv --score score", 2).stderr


@pytest.mark.parametrize(
    ("levels", "cause"),
    [("0,0.5", "between 0 and 1"), ("0.5,1", "between 0 and 1"), ("low,0.5", "must be a number")],
)
def test_a_refused_quantile_gets_its_true_cause(levels, cause):
    GAPS.to_csv("table.csv")
    assert cause in command(f"forecast table.csv --horizon 2 --quantiles {levels}", 2).stderr
