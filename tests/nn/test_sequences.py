"""OWA on tokens, at each position, and with padding."""

import pytest
import torch
from torch.testing import assert_close

from sortweave import graphs, nn, plots
from tests.helpers import with_gradients
from tests.nn.zoo import ORDERS


@pytest.mark.parametrize("order", ORDERS)
def test_dim_moves_the_channels(order, backend):
    first, last = (nn.OWA(4, 2, order=order, dim=dim, backend=backend) for dim in (1, -1))
    last.weight, x = first.weight, torch.randn(3, 5, 6, 4, requires_grad=True)
    assert last(x).is_contiguous()
    assert_close(
        with_gradients(last(x), x), with_gradients(first(x.movedim(-1, 1)).movedim(1, -1), x)
    )


@pytest.mark.parametrize("dim", [1, -1])
@pytest.mark.parametrize("order", ["sum", "max", "median"])
def test_per_position_sorts_each_position_s_values(order, dim, backend):
    layer = nn.OWA(4, 2, order=order, dim=dim, per_position=True, backend=backend)
    x = torch.randn(3, 4, 5, 4, requires_grad=True)
    averages = x.movedim(dim, -1).sort(descending=True).values @ layer.operators().T
    expected = torch.cat([x, averages.movedim(-1, dim)], dim)
    assert layer(x).is_contiguous()
    assert_close(
        with_gradients(layer(x), x, layer.weight), with_gradients(expected, x, layer.weight)
    )


@pytest.mark.parametrize(
    "options", [*({"order": order} for order in ORDERS), {"per_position": True}]
)
def test_a_padded_batch_equals_each_sequence_alone(options, backend):
    layer, lengths = nn.OWA(6, 2, dim=-1, backend=backend, **options), torch.tensor([7, 4, 3, 0])
    mask = torch.arange(7) < lengths[:, None]
    x = (torch.randn(4, 7, 6) - 2).masked_fill(~mask[..., None], torch.nan).requires_grad_()
    y = layer(x, mask.long())
    alone = torch.cat([layer(x[i : i + 1, :n])[0] for i, n in enumerate(lengths[:3])])
    assert_close(with_gradients(y[mask], x, layer.weight), with_gradients(alone, x, layer.weight))
    assert not y[~mask][:, 6:].any()


def test_a_mask_on_a_graph_drops_the_edges_of_its_padding():
    whole, part = (nn.OWA(5, 2, order="total_variation", graph=graphs.grid((n,))) for n in (9, 4))
    part.weight, x = whole.weight, torch.randn(6, 5, 9) + 9 * torch.randn(6, 5, 1)
    assert_close(whole(x, (torch.arange(9) < 4).expand(6, 9))[..., :4], part(x[..., :4]))


def test_ranks_are_counted_over_batches():
    model = torch.nn.Sequential(torch.nn.Dropout(0.9), nn.OWA(3, 1))
    x = torch.tensor([[1.0, 3, 2], [1, 3, 2], [3, 1, 2], [1, 2, 3]])
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, x), 3)
    counts = nn.rank_table(model, loader).pivot(index="channel", columns="rank", values="count")
    assert counts.to_numpy().tolist() == [[1, 0, 3], [2, 1, 1], [1, 3, 0]]
    assert model.training
    tokens = {"x": x[None], "mask": torch.tensor([[True, True, False, False]])}
    table = nn.rank_table(nn.OWA(3, 1, dim=-1, per_position=True), [tokens])
    assert table.query("fraction == 1")[["channel", "rank"]].to_numpy().tolist() == [
        [0, 2],
        [1, 0],
        [2, 1],
    ]
    drawn = plots.ranks(model, loader).axes[0].images[0].get_array()
    assert drawn.tolist() == (counts.loc[[1, 2, 0]] / 4).to_numpy().tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nn.OWA(3, 1)(x), "pass dim=-1"),
        (lambda x: nn.OWA(5, 1, dim=-1)(x), "5 channels along dim=-1"),
        (lambda x: nn.OWA(2, 1, dim=-3)(x), "a batch with 2 channels"),
        (lambda x: nn.OWA(3, 1, dim=0), "the batch's"),
        (lambda x: nn.OWA(3, 1, order="entropy", per_position=True), "every score ties"),
        (lambda x: nn.OWA(5, 1)(x, x[..., 0] > 0), r"\(2, 3\); found \(2, 5\)"),
        (lambda x: nn.OWA(5, 1)(x, x[:, 0]), "True where the input is real"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(torch.ones(2, 5, 3))
