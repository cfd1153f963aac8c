import pytest
import torch
from torch.testing import assert_close

from sortweave import graphs
from sortweave._ops.edge_softmax import edge_softmax


def random_edges(seed):
    """With targets that have no edge, or only their self-loop."""
    torch.manual_seed(seed)
    size = int(torch.randint(2, 12, ()))
    edges = torch.cat([torch.randint(size, (2, 2 * size)), torch.full((2, 1), size)], 1)
    return graphs.edge_list(graphs.Graph(edges, size + 2))


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_the_kernel_equals_the_plain_formula(seed, own):
    edges = random_edges(seed)
    logits = (100.0 ** (seed % 3) * torch.randn(edges.array.shape[1], 1 + seed)).requires_grad_()
    found, expected = (edge_softmax(logits, edges, own, name) for name in ("numba", "torch"))
    assert_close(found, expected)
    grad = torch.randn_like(found)
    of_formula = torch.autograd.grad(expected, logits, grad)
    for create_graph in (True, False):
        assert_close(torch.autograd.grad(found, logits, grad, True, create_graph), of_formula)


def test_the_kernel_has_a_second_derivative():
    edges = random_edges(0)
    logits = torch.randn(edges.array.shape[1], 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: edge_softmax(x, edges, True, "numba"), logits)
