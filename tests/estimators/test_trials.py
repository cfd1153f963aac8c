"""Trials over time, as arrays and as MNE's epochs."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

from sortweave import estimators, graphs
from sortweave._supervised._importance import node_importance
from sortweave._supervised._trial_network import TrialNet
from sortweave.estimators import ReceptiveGraphClassifier, ReceptiveGraphRegressor

QUICK = {"max_epochs": 2, "maps": 4, "random_state": 0}
NAMES = ["Fp1", "Fp2", "O1", "O2"]


def waves(trials, times=24, seed=0):
    """A wave passes from node 1 to node 2 or back, which no node shows by itself."""
    random = np.random.default_rng(seed)
    x, forward = random.normal(0, 0.3, (trials, 1, times, 4)), random.random(trials) < 0.5
    phase = np.arange(times) * 0.8 + random.uniform(0, 7, (trials, 1))
    x[:, 0, :, 1] += np.sin(phase)
    x[:, 0, :, 2] += np.sin(phase + np.where(forward, -1.5, 1.5)[:, None])
    return x, forward


X, Y = waves(20)


def test_it_learns_a_pattern_across_nodes_and_time_and_says_where():
    model = ReceptiveGraphClassifier(graphs.grid((4,)), max_epochs=30, random_state=0)
    x, y = waves(200, seed=1)
    assert model.fit(*waves(160)).score(x, y) > 0.9
    falls = node_importance(model, x, y, 0).mean(0)
    assert falls[[1, 2]].min() > 0.1 > 3 * falls[[0, 3]].max()


@pytest.mark.parametrize("times", [30, 200])
def test_a_prediction_depends_on_neither_padding_nor_other_trials(times, tmp_path):
    x, y = waves(12, times)
    x[0, 0, 3, 1] = np.nan
    trials = [trial[:, : times - 2 * cut] for cut, trial in enumerate(x)]
    model = ReceptiveGraphRegressor(owa_features=2, **QUICK).fit(trials, y)
    trials += [x[0, :, :1], x[0, :, :2] * np.nan]
    alone = np.concatenate([model.predict(trial[None]) for trial in trials])
    assert_allclose(model.predict(trials), alone, atol=1e-9, equal_nan=False)
    estimators.save(model, tmp_path / "model")
    assert_array_equal(estimators.load(tmp_path / "model").predict(trials), model.predict(trials))


@pytest.mark.parametrize(
    ("options", "fitted", "given", "message"),
    [
        ({}, X, X[:, 0, 0], "must be trials .* found rows"),
        ({}, X[:, 0, 0], X, "must be rows, as in training; found trials"),
        ({}, X, X[..., :3], r"\(1, 4\) channels and nodes; found \(1, 3\)"),
        ({}, [*X[1:], X[0, ..., :3]], X, "in its times alone; found .* at index 19"),
        ({}, X * np.nan, X, "must have readings"),
        ({"network": "deep"}, X, X, "one network and one encoding"),
    ],
)
def test_mistakes(options, fitted, given, message):
    with pytest.raises(ValueError, match=message):
        ReceptiveGraphClassifier(**options, **QUICK).fit(fitted, Y).predict(given)


@pytest.fixture
def epochs():
    mne = pytest.importorskip("mne")
    info = mne.create_info([*NAMES, "trigger"], 100, ["eeg"] * 4 + ["stim"])
    data = np.concatenate([X[:, 0].swapaxes(1, 2) * 1e-6, np.ones((20, 1, 24))], 1)
    found = mne.EpochsArray(data, info, verbose="error")
    return found.set_montage(mne.channels.make_standard_montage("biosemi16"))


def test_epochs_bring_their_montage_and_their_names(epochs, tmp_path):
    model = ReceptiveGraphClassifier(neighbors=2, **QUICK).fit(epochs, Y)
    assert list(model.graph_.names) == NAMES
    assert {tuple(sorted(edge)) for edge in model.graph_.edge_index.T.tolist()} == {
        *((0, 1), (2, 3), (0, 0), (1, 1), (2, 2), (3, 3))
    }
    expected = model.predict_proba(X * 1e-6)
    estimators.save(model, tmp_path / "model")
    model = estimators.load(tmp_path / "model")
    assert_array_equal(model.predict_proba(epochs.copy().reorder_channels(NAMES[::-1])), expected)
    with pytest.raises(ValueError, match=r"found 50 Hz. Use epochs.resample\(100\)"):
        model.predict(epochs.copy().resample(50))
    with pytest.raises(ValueError, match="found none for 'O2'"):
        model.predict(epochs.copy().drop_channels("O2"))
    epochs.info["bads"] = ["O1"]
    assert_array_equal(
        model.predict_proba(epochs), model.predict_proba(X * [1, 1, np.nan, 1] * 1e-6)
    )
    assert list(model.fit(epochs, Y).graph_.names) == ["Fp1", "Fp2", "O2"]


def test_epochs_in_scikit_learns_cross_validation(epochs):
    model = ReceptiveGraphClassifier(graphs.grid((4,)), **QUICK)
    options = {"cv": 2, "scoring": "neg_log_loss", "error_score": "raise"}
    with pytest.warns(UserWarning, match="taken in the order"):
        found = cross_val_score(model, epochs, Y, **options)
    assert_allclose(found, cross_val_score(model, X * 1e-6, Y, **options))


def test_channels_that_are_named_after_their_kinds():
    mne = pytest.importorskip("mne")
    info = mne.create_info(["eeg", "stim", "emg"], 100, ["eeg", "stim", "emg"])
    epochs = mne.EpochsArray(np.random.default_rng(0).normal(size=(8, 3, 20)), info, verbose=False)
    model = estimators.ReceptiveGraphClassifier(max_epochs=1).fit(epochs, np.arange(8) % 2)
    assert model.graph_.names == ("eeg", "emg")


def test_a_step_reads_nothing_back_from_an_accelerator():
    """A tensor on the meta device has no values, so any attempt to read one raises."""
    options = {"maps": 2, "dropout": 0.5, "owa_features": 1, "stride": 1, "flags_gaps": True}
    network = TrialNet(graphs.grid((3,)), (1, 3), outputs=2, **options).to("meta")
    network.shortest_trial = 20
    outputs = network(torch.empty(4, 1, 30, 3, device="meta"))
    outputs.sum().backward()
    assert outputs.shape == (4, 2)
