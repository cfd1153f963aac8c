import pytest
import torch

from sortweave import graphs, nn
from tests.helpers import sources_by_target


@pytest.mark.parametrize(("power", "neighbors"), [(1, 5), (2, 13), (3, 25), (10, 221)])
def test_an_inner_pixel_has_the_papers_neighbor_counts(power, neighbors):
    assert len(sources_by_target(graphs.grid((28, 28), power=power))[14 * 28 + 14]) == neighbors


@pytest.mark.parametrize("shape", [(1,), (7,), (3, 5), (2, 3, 4), (2, 2, 1, 3)])
@pytest.mark.parametrize("power", [0, 1, 3])
def test_a_grid_joins_points_within_a_manhattan_distance(shape, power):
    points = torch.ones(shape).nonzero().double()
    graph = graphs.grid(shape, power=power)
    assert graph == graphs.Graph.from_adjacency(torch.cdist(points, points, p=1) <= power)
    assert torch.equal(graph.positions, points)


def test_window_sizes():
    assert graphs.window((28, 28), 5, padding=2).num_edges == 17_956
    assert sources_by_target(graphs.window((5,), 3, stride=2, padding=1)) == [
        [0, 1],
        [1, 2, 3],
        [3, 4],
    ]


def test_the_square_of_a_3x3_window_is_a_5x5_window_with_its_offsets():
    squared, wide = (
        graphs.window((6, 7), 3, padding=1).power(2),
        graphs.window((6, 7), 5, padding=2),
    )
    assert squared == wide
    one, other = (nn.ReceptiveGraphConv(g, 1, 1, init="circulant").scheme for g in (squared, wide))
    assert torch.equal(one, other)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: graphs.grid(28), r"tuple such as \(28, 28\).*found 28"),
        (lambda: graphs.grid((3, 0)), "at least 1; found 0"),
        (lambda: graphs.grid((3, 3), power=-1), "at least 0; found -1"),
        (lambda: graphs.window((3, 3), 5), r"shape \(3, 3\); found that it spans \(5, 5\)"),
        (lambda: graphs.window((3, 3), (1, 1, 1)), r"each axis of \(3, 3\)"),
        (lambda: graphs.window((3, 3), 3, padding="full"), "found 'full'"),
        (lambda: graphs.window((3, 3), 3, padding="same", stride=2), "stride of 1"),
        (lambda: graphs.window((3, 3), 3, padding_mode="wrap"), "found 'wrap'"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()
