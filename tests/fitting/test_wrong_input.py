"""Input that is plainly wrong is refused, and one option goes on regardless."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

from sortweave import UserError, estimators, evaluation, graphs
from tests.fitting.samples import problem
from tests.helpers import command

pytestmark = pytest.mark.usefixtures("no_drawing")

RANDOM = np.random.default_rng(0)
CELSIUS = pd.DataFrame(RANDOM.uniform(0, 30, (80, 4)), columns=list("abcd"))
TIME_LAST = gaussian_filter1d(RANDOM.normal(size=(40, 4, 64)), 3)
LABELS = np.arange(40) % 2


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def classifier(graph=None, **options):
    return estimators.ReceptiveGraphClassifier(graph, max_epochs=1, **options)


@pytest.fixture(scope="module")
def regressor():
    model = estimators.ReceptiveGraphRegressor(max_epochs=1, validation_fraction=0)
    return model.fit(CELSIUS, CELSIUS.a)


@pytest.mark.parametrize("x", [TIME_LAST, TIME_LAST[:, None]])
def test_time_on_the_axis_of_the_nodes(x):
    for call in (classifier().fit, lambda *data: evaluation.evaluate(classifier(), *data)):
        with pytest.raises(
            UserError, match=r"looks like time.*fit on (X\.swap\S+ \S+ ?\S*),"
        ) as found:
            call(x, LABELS)
    advice = str(found.value).split("fit on ")[1].split(", or on")[0]
    assert classifier().fit(eval(advice, {"X": x}), LABELS).graph_.num_nodes == 4
    for model in (classifier(strict=False), classifier(graphs.grid((64,)))):
        assert model.fit(x, LABELS).graph_.num_nodes == 64


@pytest.mark.parametrize(
    "other",
    [
        CELSIUS + 273.15,
        CELSIUS[:1] + 273.15,
        CELSIUS * 1.8 + 35,
        CELSIUS.assign(c=CELSIUS.c + 273.15),
    ],
)
def test_another_unit(regressor, other):
    first = next(CELSIUS[name] for name in CELSIUS if other[name][0] != CELSIUS[name][0])
    fitted = f"against {first.min():g} to {first.max():g} in training"
    with pytest.raises(UserError, match=f"wholly unlike.*{fitted}.*strict=False"):
        regressor.predict(other)
    with pytest.raises(UserError, match="wholly unlike"):
        evaluation.evaluate(regressor, CELSIUS, CELSIUS.a, test=(other, other.a))


@pytest.mark.parametrize(("offset", "rows"), [(-15, 80), (10, 80), (10, 1)])
def test_volts_for_microvolts(offset, rows):
    model = estimators.ReceptiveGraphRegressor(max_epochs=1).fit(CELSIUS + offset, CELSIUS.a)
    with pytest.raises(UserError, match="wholly unlike"):
        model.predict((CELSIUS + offset)[:rows] / 1e6)


def test_one_number_in_two_spellings_is_one_class():
    table = CELSIUS.assign(label=np.resize(["1", "0", "1.0", "0.0"], 80))
    assert set(problem(table).samples.y) == {"0", "1"}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "other",
    [
        CELSIUS + 10,
        CELSIUS[:1] * 0 + 40,
        CELSIUS / 1e6,
        CELSIUS[:2].assign(c=9999),
        CELSIUS * np.nan,
    ],
)
def test_a_warm_spell_a_rest_or_a_wild_cell_is_predicted(regressor, other):
    assert np.isfinite(regressor.predict(other)).all()


def test_the_command_refuses_another_unit_unless_told_to_go_on():
    CELSIUS.to_csv("celsius.csv", index=False)
    (CELSIUS + 273.15).to_csv("kelvin.csv", index=False)
    fit = "fit celsius.csv --target a --set max_epochs=1"
    assert "--set strict=false" in command(f"{fit} --test kelvin.csv --out no", 2).stderr
    assert not Path("no").exists()
    command(f"{fit} --out model")
    refused = command("predict model kelvin.csv", 2)
    assert (refused.stdout, "--no-strict" in refused.stderr) == ("", True)
    assert len(command("predict model kelvin.csv --no-strict").stdout.splitlines()) == 81


@pytest.mark.parametrize("twin", ["yes", "YES"])
def test_labels_that_differ_only_in_their_spelling(twin):
    labels = np.resize(["Yes", "no", twin, "no"], 80)
    CELSIUS.assign(label=labels).to_csv("table.csv", index=False)
    message = command("fit table.csv --target label", 2).stderr
    assert "differ only in letter case" in message
    assert "--set strict=false" in message
    for spelled in (labels, np.where(labels == twin, "Yes ", labels)):
        with pytest.raises(UserError, match="differ only in letter case or spaces"):
            classifier().fit(CELSIUS, spelled)
    assert len(classifier(strict=False).fit(CELSIUS, labels).classes_) == 3


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("True", "False"), ("yes", "No")])
@pytest.mark.parametrize("other", ["lanes", "weight", "distance"])
def test_an_edge_that_is_said_to_be_absent(yes, no, other):
    Path("edges.csv").write_text(
        f"from,to,connected,{other}\na,b,{yes},2\nb,c,{no},3\nb,d,{yes},4\n"
    )
    graph = graphs.read("edges.csv")
    pairs = {"".join(sorted(graph.names[i] for i in edge)) for edge in graph.edge_index.T}
    assert pairs == {"ab", "bd", "aa", "bb", "cc", "dd"}


def test_a_column_of_yes_and_no_that_may_or_may_not_mean_an_edge():
    Path("edges.csv").write_text("from,to,open,lanes\na,b,1,2\nb,c,0,3\n")
    with pytest.raises(
        UserError, match=r"with a 0 or a no in 'open'.*name that column 'connected'"
    ):
        graphs.read("edges.csv")
