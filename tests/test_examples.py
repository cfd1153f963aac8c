"""The examples, at toy size."""

import copy

import numpy as np
import pytest
import torch
from scipy.spatial import Delaunay

from examples import causal_sequence, mesh_autoencoder, skeleton
from sortweave import geometric, surgery


def test_the_skeleton_network_tells_which_way_a_joint_moves():
    random, y = np.random.default_rng(0), np.arange(64) % 2
    x = random.normal(size=(64, 12, 3, 2))
    x[:, :, 1, 0] += np.outer(2 * y - 1, np.linspace(-3, 3, 12))
    data = {"x_train": x[:48], "y_train": y[:48], "x_test": x[48:], "y_test": y[48:]}
    assert skeleton.accuracy(data, np.array([[0, 1], [1, 2]]), seed=0, epochs=12) > 0.9


def test_the_mesh_autoencoder_learns_a_moving_bump():
    positions, centers = np.random.default_rng(0).random((150, 2)), np.linspace(0, 1, 40)
    u = np.exp(-((positions[:, 0] - centers[:, None]) ** 2) / 0.02)
    data = {"u": u, "positions": positions, "triangles": Delaunay(positions).simplices}
    data |= {"train_index": np.arange(0, 40, 2), "test_index": np.arange(1, 38, 2)}
    pca, on_mesh, _ = mesh_autoencoder.errors(data, seed=0, steps=300).values()
    assert on_mesh < pca


@pytest.mark.parametrize("per_position", [True, False])
def test_only_ranking_at_each_position_keeps_the_future_out(per_position):
    model = surgery.insert_owa(causal_sequence.network(), ["0", "2"], 2, per_position=per_position)
    assert causal_sequence.leak(model) == 0
    assert (causal_sequence.leak(causal_sequence.trained(model, 20)) == 0) == per_position


def test_point_clouds_give_the_same_losses_after_the_conversion():
    pytest.importorskip("torch_geometric")
    from examples import point_clouds

    labels, images = torch.arange(3 * 64) % 2, torch.zeros(2, 1, 28, 28)
    images[0, :, 12:16], images[1, :, :, 12:16] = 1, 1
    clouds = list(map(point_clouds.cloud, images[labels], labels))
    original = point_clouds.Network()
    models = [original, geometric.convert(copy.deepcopy(original))]
    losses, _ = point_clouds.train_in_turn(models, clouds)
    torch.testing.assert_close(losses[:, 1], losses[:, 0], atol=0, rtol=1e-3)
    assert losses[-1, 1] < losses[0, 1]


@pytest.mark.parametrize("layer", ["GCNConv", "ReceptiveConv"])
def test_citations_tell_what_a_paper_s_own_words_do_not(layer):
    pytest.importorskip("torch_geometric")
    from examples import cora

    papers = torch.arange(200)
    y, train = papers % 2, papers < 100
    x = torch.nn.functional.one_hot(y) * train[:, None]
    data = {"x": x, "y": y, "edge_index": torch.stack([papers % 100, papers]), "train": train}
    data |= {"validation": ~train & (papers < 150), "test": papers >= 150}
    assert cora.accuracy(data, layer, seed=0, epochs=40) == 1
