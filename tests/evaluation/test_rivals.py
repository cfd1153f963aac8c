"""An honest verdict on trials and wide tables: the field's methods, the graph, and noise."""

import tomllib
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.covariance import oas

from sortweave import estimators, graphs
from sortweave._supervised import _trial_baselines
from sortweave._supervised._random_kernels import RandomKernels
from sortweave.evaluation import evaluate
from sortweave.plots import node_places

OTHERS = dict.fromkeys(["MLP", "boosted trees", "random forest"])


def classifier(graph=None, **options):
    return estimators.ReceptiveGraphClassifier(
        graph, **{"max_epochs": 1, "maps": 4, "random_state": 0} | options
    )


def trials(signal, count=150, steps=60):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(count, 1, steps, 4)), np.arange(count) % 2
    signs = (2 * y - 1)[:, None]
    if signal == "covariance":  # two sensors move together, or against each other
        x[:, 0, :, 1] = 0.6 * x[:, 0, :, 1] + 0.8 * signs * x[:, 0, :, 0]
    elif signal == "evoked":
        x[:, 0, 20:25, 2] += signs
        x[:, 0, 25:30, 2] -= signs
    elif signal == "shape":  # a sawtooth that rises or falls, at any phase
        x[:, 0, :, 3] += (
            3 * signs * ((np.arange(steps) + random.integers(10, size=(count, 1))) % 10 / 5 - 0.9)
        )
    return x * 1e-6, y


@pytest.mark.parametrize(
    ("signal", "method"),
    [("covariance", "tangent space"), ("evoked", "shrinkage LDA"), ("shape", "random kernels")],
)
def test_each_method_finds_what_it_is_known_for(signal, method):
    scores = evaluate(classifier(), *trials(signal), baselines=OTHERS).scores.accuracy
    assert scores[method] > 0.9 > scores["linear model"]


def test_covariances_are_shrunk_as_scikit_learn_s_are_and_padding_changes_nothing():
    x = np.random.default_rng(0).normal(size=(3, 4, 30)).cumsum(2).astype(np.float32)
    lengths, padded = np.full(3, 30), np.pad(x, ((0, 0), (0, 0), (0, 9)))
    expected = [oas(each.T.astype(float))[0] for each in x]
    assert np.allclose(_trial_baselines._shrunk_covariances(padded, lengths), expected)
    x, padded, lengths = map(torch.from_numpy, (x, padded, lengths))
    kernels = RandomKernels.of(x, lengths, 500, seed=0)
    assert torch.equal(kernels.features(x, lengths), kernels.features(padded, lengths))


def test_short_or_constant_trials_skip_a_baseline_with_a_note():
    x, y = trials("covariance", 40, 5)
    x[0] = np.nanmean(x[1:], (0, 2), keepdims=True)
    with pytest.warns(UserWarning, match="Skipped the baseline") as notes:
        found = evaluate(classifier(), x, y, folds=2, baselines=OTHERS)
    said = " ".join(str(each.message) for each in notes)
    assert "'random kernels': it needs trials of 9 steps" in said
    assert "'tangent space': a trial is constant" in said
    assert (list(found.scores.index[-1:]), found.cautions) == (["shrinkage LDA"], [])


def test_a_plain_install_brings_the_best_rival():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert any(each.startswith("pyriemann") for each in project["dependencies"])


@pytest.mark.slow
def test_a_wide_table_has_an_elastic_net_and_noise_is_not_ranked(tmp_path):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 300))).add_prefix("g")
    found = evaluate(classifier(), x, x.g7 > 0, baselines=OTHERS)
    assert found.scores.accuracy["elastic net"] > 0.85 > found.scores.accuracy["linear model"]
    assert "No node stands out" in str(found)
    assert list(found.importance.node) == list(x)
    found.write_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "No node stands out" in page
    assert "The same on the graph" not in page
    regressor = estimators.ReceptiveGraphRegressor(max_epochs=1)
    assert evaluate(regressor, x, x.g7, baselines=OTHERS).scores.r2["elastic net"] > 0.9


def test_guessing_the_larger_class_cannot_win():
    x, y = np.random.default_rng(0).normal(size=(300, 5)), np.arange(300) % 6 == 0
    found = evaluate(classifier(), x, y, baselines=OTHERS)
    assert found.to_dict()["metric"] == "balanced_accuracy"
    assert found.estimator.class_weight == "balanced"
    assert not found.answer.startswith("The graph network is ahead")


def test_the_control_has_the_same_graph_with_its_nodes_shuffled(monkeypatch):
    learn, fitted = estimators.ReceptiveGraphClassifier._learn, []
    monkeypatch.setattr(
        estimators.ReceptiveGraphClassifier,
        "_learn",
        lambda model, data: fitted.append(model) or learn(model, data),
    )
    x = np.random.default_rng(0).normal(size=(100, 12))
    found = evaluate(
        classifier(graphs.grid((12,))), x, x[:, 0] > 0, graph_control=True, baselines=OTHERS
    )
    true, shuffled = (each.graph_ for each in fitted)
    assert true == graphs.grid((12,)) != shuffled
    assert true.num_edges == shuffled.num_edges
    assert "with the graph's nodes shuffled. The gain's 95% interval" in str(found)
    assert found.to_dict()["graph_control"]["network"] == found.scores.accuracy.iloc[0]


def test_a_network_of_more_genes_than_were_measured(tmp_path):
    (file := tmp_path / "edges.csv").write_text(
        "from,to,weight\n" + "".join(f"g{n},g{n + 1},{n + 2}\n" for n in range(60))
    )
    with pytest.warns(UserWarning, match="Left out 31 nodes"):
        graph = graphs.read(file, nodes=[f"g{n}" for n in range(30)])
    assert graph == graphs.grid((30,))
    assert graph.weights.max() == 30
    with pytest.raises(ValueError, match="found none for"):
        graphs.read(file, nodes=["g0", "g1", *(f"ENSG{n}" for n in range(28))])


def epochs(kinds, tmin=0.0, **options):
    info = mne.create_info([f"c{n}" for n in range(len(kinds))], 100, kinds)
    values = np.random.default_rng(0).normal(size=(len(kinds), 2_400))
    values[0, 100:110] = 100
    events = np.c_[np.arange(1, 22) * 100, np.zeros(21, int), np.ones(21, int)]
    with mne.use_log_level("error"):
        return mne.Epochs(
            mne.io.RawArray(values, info), events, None, tmin, tmin + 0.3, None, **options
        )


def test_epochs_of_muscles_and_lazy_ones_whose_first_is_rejected():
    model = classifier().fit(
        epochs(["emg", "emg", "eog", "stim"], reject={"emg": 50}), np.arange(20) % 2
    )
    assert model.graph_.names == ("c0", "c1")


def test_each_of_a_list_of_epochs_has_its_own_bad_channels_and_their_span_is_checked(tmp_path):
    one, other = (epochs(["eeg"] * 3, preload=True) for _ in range(2))
    estimators.save(classifier().fit(one, np.arange(21) % 2), tmp_path / "model")
    model, other.info["bads"] = estimators.load(tmp_path / "model"), ["c1"]
    apart = np.concatenate([model.predict_proba(each) for each in (one, other)])
    assert np.allclose(model.predict_proba([one, other]), apart)
    assert not np.allclose(apart[:21], apart[21:])
    with pytest.raises(ValueError, match=r"span 0 to 0.3 s, as in training; found -0.1 to 0.2 s"):
        model.predict(epochs(["eeg"] * 3, -0.1))


def test_electrodes_are_drawn_from_above_with_left_and_right_alike():
    positions = mne.channels.make_standard_montage("biosemi32").get_positions()["ch_pos"]
    places = dict(
        zip(positions, node_places(graphs.knn(np.array([*positions.values()]), 4))[0], strict=True)
    )
    assert np.allclose(places["C3"] * [-1, 1], places["C4"], atol=1e-6)
    assert places["T7"][0] < places["C3"][0] < places["Cz"][0] + 1e-6
    assert places["Oz"][1] < places["Cz"][1] < places["Fz"][1]
