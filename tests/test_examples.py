"""The examples, at toy size."""

import numpy as np
import pytest
from scipy.spatial import Delaunay

from examples import causal_sequence, mesh_autoencoder, skeleton
from sortweave import surgery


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
