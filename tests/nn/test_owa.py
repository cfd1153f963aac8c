import numpy as np
import pytest
import torch
from scipy import special, stats
from torch.testing import assert_close

from sortweave import graphs, nn

SCORES = {
    "sum": np.sum,
    "max": np.max,
    "median": np.median,
    "entropy": lambda channel: stats.entropy(special.softmax(channel.ravel())),
    "total_variation": lambda c: sum(np.abs(np.diff(c, axis=a)).sum() for a in range(c.ndim)),
    "none": lambda channel: 0,
}


def layer_with(weights, **options):
    weights = torch.as_tensor(weights, dtype=torch.float32)
    layer = nn.OWA(weights.shape[1], weights.shape[0], **options)
    layer.weight.data.copy_(weights)
    return layer


def sorted_channels(x, **options):
    return layer_with(torch.eye(x.shape[1]), concat=False, **options).to(x)(x)


def test_values_and_gradients_worked_by_hand(backend):
    # The sums are 3, 7 and 5, so the order is 1, 2, 0; the operator is [1/2, 1/4, 1/4].
    x = torch.tensor([[[1.0, 2], [3, 4], [5, 0]]], requires_grad=True)
    layer = layer_with([[2, 1, 1]], backend=backend)
    y = layer(x)
    assert y.tolist() == [[[1, 2], [3, 4], [5, 0], [3, 2.5]]]
    y.sum().backward()
    assert x.grad.tolist() == [[[1.25, 1.25], [1.5, 1.5], [1.25, 1.25]]]
    assert layer.weight.grad.tolist() == [[(7 - 5.5) / 4, (5 - 5.5) / 4, (3 - 5.5) / 4]]


@pytest.mark.parametrize("spatial", [(6,), (3, 5), (2, 3, 4)])
@pytest.mark.parametrize("order", SCORES)
def test_each_order_matches_numpy(order, spatial, backend):
    x = torch.randn(3, 6, *spatial, dtype=torch.float64)
    layer = layer_with(torch.randn(4, 6) + 1, order=order, backend=backend).double()
    positive = layer.weight.detach().numpy().clip(0)
    for sample, y in zip(x.numpy(), layer(x).detach().numpy(), strict=True):
        ordered = np.stack(sorted(sample, key=lambda channel: -SCORES[order](channel)))
        averages = np.tensordot(positive / positive.sum(1, keepdims=True), ordered, 1)
        np.testing.assert_allclose(y, np.concatenate([sample, averages]), atol=1e-12)


@pytest.mark.parametrize("order", ["sum", "max", "median"])
def test_plain_features_are_sorted_by_value(order, backend):
    x = torch.randn(4, 5)
    assert_close(sorted_channels(x, order=order, backend=backend), x.sort(descending=True).values)


def test_the_lower_channel_wins_a_tie(backend, device):
    x = torch.tensor([[[1.0, 0], [0, 1], [0, 0]]], device=device)
    assert layer_with([[1, 0, 0]], backend=backend).to(device)(x)[0, 3].tolist() == [1, 0]
    all_tied = torch.eye(200, device=device)[None]
    assert torch.equal(sorted_channels(all_tied, backend=backend), all_tied)


def test_the_median_of_an_even_count_is_the_mean_of_the_middle_two(backend):
    x = torch.tensor([[[3.0, 3, 3, 3], [0, 0, 10, 10]]])
    assert torch.equal(sorted_channels(x, order="median", backend=backend), x.flip(1))


def test_half_precision_sums_neither_overflow_nor_round(backend, device):
    large = torch.stack([torch.full((64, 64), 20), torch.full((64, 64), 30)])[None].half()
    close = torch.ones(1, 2, 32, 32, dtype=torch.bfloat16)
    close[0, 1, 5, 5] = 2
    for x in (large.to(device), close.to(device)):
        assert torch.equal(sorted_channels(x, backend=backend), x.flip(1))


def test_a_row_with_no_positive_weight_is_the_mean(backend):
    layer = layer_with([[-1, -2, -3], [0, 0, 0]], concat=False, backend=backend)
    x = torch.randn(2, 3, 4, requires_grad=True)
    y = layer(x)
    assert_close(y, x.mean(1, keepdim=True).expand(-1, 2, -1))
    y.sum().backward()
    assert not layer.weight.grad.any()
    assert_close(x.grad, torch.full_like(x, 2 / 3))


def test_entropy_ranks_nearly_flat_channels_as_float64_does(backend):
    x = 0.01 * torch.randn(8, 64, 32, 32).relu()
    entropy = stats.entropy(special.softmax(x.flatten(2).double().numpy(), axis=2), axis=2)
    expected = x[torch.arange(8)[:, None], np.argsort(-entropy, axis=1, kind="stable")]
    found = sorted_channels(x, order="entropy", backend=backend)
    assert (found != expected).flatten(2).any(2).float().mean() < 0.01


def test_total_variation_follows_the_edges_of_a_graph(backend):
    x = torch.tensor([[[0.0, 9, 1], [0, 1, 2]]])
    skipping = graphs.Graph([[0], [2]], 3)
    options = {"order": "total_variation", "backend": backend}
    assert torch.equal(sorted_channels(x, **options), x)
    assert torch.equal(sorted_channels(x, graph=skipping, **options), x.flip(1))


def test_a_function_can_give_the_scores_and_passes_no_gradient(backend):
    x = torch.randn(2, 4, 5, requires_grad=True)
    y = sorted_channels(x, order=lambda x: -x.sum(2), backend=backend)
    assert_close(y, sorted_channels(x).flip(1))
    y.sum().backward()
    assert_close(x.grad, torch.ones_like(x))


def test_the_random_order_is_fresh_for_each_sample_and_call(backend):
    layer = layer_with(torch.eye(12), order="random", concat=False, backend=backend).eval()
    x = torch.arange(12.0).expand(2, 12)
    first, second = layer(x), layer(x)
    assert torch.equal(first.sort().values, x)
    assert not torch.equal(first[0], first[1])
    assert not torch.equal(first, second)


@pytest.mark.parametrize("order", SCORES)
def test_a_nan_stays_in_its_sample(order, backend):
    layer = nn.OWA(4, 2, order=order, backend=backend)
    x = torch.randn(3, 4, 5)
    clean = layer(x)
    x[1, 2, 3] = torch.nan
    assert torch.equal(layer(x)[[0, 2]], clean[[0, 2]])
    assert layer(x)[1, 4:, 3].isnan().all()


def test_no_features_is_the_identity_and_no_samples_gives_none(backend):
    x = torch.randn(2, 3, 4)
    assert torch.equal(nn.OWA(3, 0, backend=backend)(x), x)
    assert nn.OWA(3, 5, backend=backend)(x[:0]).shape == (0, 8, 4)


def test_init_scale_changes_the_raw_weights_and_not_the_operators():
    plain = nn.OWA(50, 4)
    torch.manual_seed(0)
    scaled = nn.OWA(50, 4, init_scale=0.01)
    assert 0 <= plain.weight.min() < 0.1 < 0.9 < plain.weight.max() <= 1
    assert_close(scaled.weight, plain.weight / 100)
    assert_close(scaled.operators(), plain.operators())
    assert_close(plain.operators().sum(1), torch.ones(4))


def test_repr_shows_what_was_chosen():
    assert repr(nn.OWA(8, 2)) == "OWA(8, 2, order='sum')"
    assert repr(nn.OWA(8, 2, order="max", concat=False)) == "OWA(8, 2, order='max', concat=False)"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": "summ"}, "one of 'sum'.*found 'summ'. Did you mean 'sum'"),
        ({"backend": "fast"}, "backend must be one of.*found 'fast'"),
        ({"features": 0, "concat": False}, "at least 1 when concat=False"),
        ({"features": -1}, "at least 0; found -1"),
        ({"in_channels": 2.5}, "an integer; found 2.5"),
        ({"init_scale": 0}, "above 0.*found 0"),
        ({"graph": graphs.window((4,), 2, stride=2)}, "square.*4 sources and 2 targets"),
        ({"graph": torch.eye(3)}, "Graph; found Tensor"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nn.OWA(**{"in_channels": 3, "features": 2, **options})


@pytest.mark.parametrize(
    ("options", "x", "message"),
    [
        ({}, torch.zeros(2, 4, 5), r"\(batch, 3, \*spatial\).*found \(2, 4, 5\)"),
        ({}, torch.zeros(3), r"found \(3,\)"),
        ({}, torch.zeros(1, 3, 1, 1, 1, 1), "at most three spatial axes"),
        ({}, torch.zeros(2, 3, dtype=torch.long), "floating point; found torch.int64"),
        ({}, np.zeros((2, 3)), "a tensor; found ndarray"),
        ({"order": "entropy"}, torch.zeros(2, 3), "needs a spatial axis"),
        ({"order": "total_variation"}, torch.zeros(2, 3), "needs a spatial axis"),
        ({"graph": graphs.grid((4,))}, torch.zeros(2, 3, 5), r"\(batch, 3, 4\); found \(2, 3, 5\)"),
        ({"order": torch.abs}, torch.zeros(2, 3, 5), r"shape \(2, 3\); found \(2, 3, 5\)"),
    ],
)
def test_bad_input(options, x, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nn.OWA(3, 2, **options)(x)
