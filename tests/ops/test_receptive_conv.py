"""The operation behind the layers that take a new graph at each call."""

import gc

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from sortweave._ops.receptive_conv import _edges, _kernels, _numba, receptive_conv
from tests.helpers import assert_near, with_gradients


def formula(x, edge_index, scheme, weight, targets):
    messages = torch.einsum("ek,kpq,ep->eq", scheme, weight, x[edge_index[0]])
    return x.new_zeros(targets, weight.shape[2]).index_add(0, edge_index[1], messages)


def problem(sources, targets, edges, k, p, q):
    edge_index = torch.stack([torch.randint(sources, (edges,)), torch.randint(targets, (edges,))])
    shapes = (sources, p), (edges, k), (k, p, q)
    return edge_index, [torch.randn(each, dtype=torch.float64).requires_grad_() for each in shapes]


def convolution(edge_index, targets, backend):
    return lambda x, *rest: receptive_conv(x, edge_index.to(x.device), *rest, targets, backend)


@pytest.mark.parametrize("reversed_", [False, True])
@given(
    nodes=st.tuples(*[st.sampled_from([1, 2, 7, 130])] * 2),
    edges=st.sampled_from([0, 1, 9, 400]),
    widths=st.tuples(*[st.sampled_from([1, 3, 8, 9, 17, 35])] * 3),
    learned=st.sets(st.integers(0, 2), min_size=1),
    dtype=st.sampled_from([torch.float32, torch.float64]),
)
def test_either_order_gives_the_formula(
    backend, device, monkeypatch, reversed_, nodes, edges, widths, learned, dtype
):
    monkeypatch.setattr(_kernels, "_is_cheaper_reversed", lambda *_: reversed_)
    monkeypatch.setattr(_numba, "_LEAST_WORK_A_THREAD", 1)
    edge_index, exact = problem(*nodes, edges, *widths)
    ours = [t.detach().to(device, dtype).requires_grad_(i in learned) for i, t in enumerate(exact)]
    found = convolution(edge_index, nodes[1], backend)(*ours)
    expected = formula(exact[0], edge_index, *exact[1:], nodes[1])
    assert_near(
        with_gradients(found, *(ours[i] for i in learned)),
        with_gradients(expected, *(exact[i] for i in learned)),
        dtype,
    )


@pytest.mark.parametrize("widths", [(2, 3, 1), (3, 1, 2)])
def test_derivatives_of_higher_order_and_in_batches(backend, device, widths):
    edge_index, inputs = problem(4, 3, 7, *widths)
    inputs = [each.detach().to(device).requires_grad_() for each in inputs]
    convolve, options = convolution(edge_index, 3, backend), {"nondet_tol": 1e-10}
    assert torch.autograd.gradcheck(
        convolve, inputs, check_batched_grad=True, check_forward_ad=True, **options
    )
    assert torch.autograd.gradgradcheck(convolve, inputs, check_batched_grad=True, **options)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_hub_s_sum_keeps_growing_in_half_precision(backend, device, dtype):
    edge_index = torch.stack([torch.arange(4096), torch.zeros(4096, dtype=torch.long)])
    shapes = (4096, 1), (4096, 1), (1, 1, 1)
    ones = [torch.ones(shape, dtype=dtype, device=device) for shape in shapes]
    assert convolution(edge_index, 4096, backend)(*ones)[0].item() == 4096


def test_a_nan_reaches_only_the_targets_that_read_it(backend, device):
    edge_index, (x, scheme, weight) = problem(30, 30, 50, 3, 9, 9)
    x = (
        x.detach()
        .index_fill(0, edge_index[0, :1], torch.nan)
        .index_fill(0, torch.tensor(0), torch.nan)
    )
    y = convolution(edge_index, 30, backend)(*(each.to(device) for each in (x, scheme, weight)))
    assert_close(y.cpu(), formula(x, edge_index, scheme, weight, 30), equal_nan=True)


def test_a_batch_s_tables_are_made_once_and_go_with_it(monkeypatch):
    made, make = [], _numba._by_target
    monkeypatch.setattr(_numba, "_by_target", lambda edges: made.append(edges) or make(edges))
    gc.collect()
    before, (edge_index, (x, *rest)) = len(_edges._SEEN), problem(9, 9, 40, 2, 8, 8)
    for _ in range(3):
        x = receptive_conv(x, edge_index, *rest, 9, "numba")
    x.sum().backward()
    (seen,) = (each.edges for each in _edges._SEEN.values() if each.copy.equal(edge_index))
    assert made in ([seen], [seen, seen.reversed()])
    assert len(_edges._SEEN) == before + 1
    del edge_index
    assert len(_edges._SEEN) == before


@pytest.mark.parametrize("write", [lambda t: t[0].zero_(), lambda t: t.numpy()[0].fill(0)])
def test_edges_that_are_overwritten_are_read_again(backend, write):
    edge_index, inputs = problem(9, 9, 40, 2, 8, 8)
    first, given = convolution(edge_index, 9, backend)(*inputs), edge_index.clone()
    write(edge_index)
    second = convolution(edge_index, 9, backend)(*inputs)
    for found, edges in [(first, given), (second, edge_index)]:
        expected = formula(inputs[0], edges, *inputs[1:], 9)
        assert_close(with_gradients(found, *inputs), with_gradients(expected, *inputs))


def test_edges_first_seen_in_inference_mode_can_be_trained_on(backend, device):
    edge_index, inputs = problem(9, 9, 40, 2, 8, 8)
    convolve = convolution(edge_index.to(device), 9, backend)
    with torch.inference_mode():
        convolve(*(each.to(device) for each in inputs))
    found = with_gradients(convolve(*(each.to(device) for each in inputs)).cpu(), *inputs)
    assert_close(found, with_gradients(formula(inputs[0], edge_index, *inputs[1:], 9), *inputs))
