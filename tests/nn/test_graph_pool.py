"""Pooling over clusters."""

import pytest
import torch

from sortweave import graphs, nn, plots

CLUSTERS = graphs.Graph([[0, 1, 2, 3, 4, 5, 6], [1, 0, 1, 1, 2, 0, 1]], 7, num_targets=3)
X = torch.tensor([[[1.0, 2, 8, 4, -5, 6, 3]]])


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("max", [6, 8, -5]),
        ("mean", [4, 4, -5]),
        ("owa", [0.7 * 6 + 0.3 * 2, 0.4 * 8 + 0.3 * 4 + 0.2 * 3 + 0.1 * 1, -5]),
    ],
)
def test_by_hand(mode, expected):
    pooled = nn.GraphPool(CLUSTERS, mode, init=[4, 3, 2, 1])(X)
    assert pooled.flatten().tolist() == pytest.approx(expected)


def test_on_a_window_it_is_the_pooling_of_images():
    window, x = graphs.window((7, 6), 3, stride=2, padding=1), torch.randn(2, 3, 7, 6)
    weights = torch.rand(3, 9)
    for ours, theirs in [
        (nn.GraphPool(window), torch.nn.MaxPool2d(3, 2, 1)),
        (nn.GraphPool(window, "mean"), torch.nn.AvgPool2d(3, 2, 1, count_include_pad=False)),
        (
            nn.GraphPool(window, "owa", channels=3, init=weights),
            nn.OWAPool2d(3, 2, 1, channels=3, init=weights),
        ),
    ]:
        torch.testing.assert_close(ours(x.flatten(2)), theirs(x).flatten(2))


def test_gradients():
    layer = nn.GraphPool(CLUSTERS, "owa", init="random").double()

    def pooled(x, weight):
        return torch.func.functional_call(layer, {"weight": weight}, x)

    assert torch.autograd.gradcheck(pooled, (X.double().requires_grad_(), layer.weight))


def test_loading_brings_the_saved_clusters():
    other = graphs.Graph([range(7), [0, 0, 0, 1, 1, 2, 2]], 7, num_targets=3)
    layer = nn.GraphPool(other)
    assert list(layer.state_dict()) == ["edge_index"]
    layer.load_state_dict(nn.GraphPool(CLUSTERS).state_dict())
    assert layer(X).flatten().tolist() == [6, 8, -5]


def test_an_empty_batch():
    assert nn.GraphPool(CLUSTERS)(X[:0]).shape == (0, 1, 3)


def test_only_learned_pooling_is_plotted():
    layers = torch.nn.Sequential(nn.GraphPool(CLUSTERS), nn.GraphPool(CLUSTERS, "owa"))
    with pytest.raises(ValueError, match="must be one of '1'"):
        plots.operators(layers, only="0")


def test_refusals():
    with pytest.raises(ValueError, match="found none to target 1"):
        nn.GraphPool(graphs.Graph([[0], [0]], 2))
    with pytest.raises(ValueError, match="Did you mean 'mean'"):
        nn.GraphPool(CLUSTERS, "means")
    with pytest.raises(ValueError, match=r"\(batch, channels, 7\); found \(1, 7, 1\)"):
        nn.GraphPool(CLUSTERS)(X.mT)
    with pytest.raises(ValueError, match=r"\(batch, 2, 7\); found \(1, 1, 7\)"):
        nn.GraphPool(CLUSTERS, "owa", channels=2)(X)
