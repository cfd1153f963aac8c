"""The OWA backends agree with each other and with finite differences."""

import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from torch.testing import assert_close

from sortweave import nn
from sortweave._ops.owa import ORDERS, _scores
from sortweave.nn.functional import owa
from tests.helpers import LAYOUTS, with_gradients


@given(
    batch=st.integers(0, 4),
    channels=st.integers(1, 7),
    features=st.integers(1, 9),
    spatial=st.lists(st.integers(1, 5), max_size=3),
    order=st.sampled_from(ORDERS),
    concat=st.booleans(),
    layout=st.sampled_from(list(LAYOUTS)),
    ties=st.booleans(),
    seed=st.integers(0, 999),
)
def test_backends_agree(batch, channels, features, spatial, order, concat, layout, ties, seed):
    assume(spatial or order not in ("entropy", "total_variation"))
    torch.manual_seed(seed)
    x = torch.randn(batch, channels, *spatial, dtype=torch.float64)
    x = LAYOUTS[layout](x.round() if ties else x).requires_grad_()
    raw = torch.randn(features, channels, dtype=torch.float64, requires_grad=True)

    def run(backend):
        torch.manual_seed(seed)
        return with_gradients(owa(x, raw, order=order, concat=concat, backend=backend), x, raw)

    assert_close(run("torch"), run("reference"))


@pytest.mark.parametrize("concat", [True, False])
def test_first_and_second_derivatives(backend, concat, device):
    x = torch.randn(2, 4, 3, 2, dtype=torch.float64, device=device, requires_grad=True)
    raw = torch.randn(3, 4, dtype=torch.float64, device=device, requires_grad=True)

    def function(x, raw):
        return owa(x, raw, concat=concat, backend=backend)

    assert torch.autograd.gradcheck(function, (x, raw), nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(function, (x, raw), nondet_tol=1e-12)


@pytest.mark.parametrize("order", ["total_variation", "median", "entropy"])
def test_scoring_in_chunks_changes_nothing(order, monkeypatch):
    x = torch.randn(7, 5, 4, 4)
    whole = _scores.score_channels(x, order, None)
    monkeypatch.setattr(_scores, "_CHUNK_VALUES", 2 * 5 * 16)
    assert_close(_scores.score_channels(x, order, None), whole)


@pytest.mark.parametrize("backend", ["torch", "numba"])
@pytest.mark.parametrize("concat", [True, False])
@pytest.mark.parametrize("features", [1, 2, 16])  # fewer and more than the map has places
@pytest.mark.parametrize("shape", [(2, 5, 4, 3), (2, 5, 2, 3, 2)])
def test_channels_last_stays_channels_last(shape, features, concat, backend):
    x = LAYOUTS["channels_last"](torch.randn(shape)).requires_grad_()
    for tensor in with_gradients(
        owa(x, torch.rand(features, 5), concat=concat, backend=backend), x
    ):
        assert tensor.movedim(1, -1).is_contiguous()


@pytest.mark.parametrize("shape", [(3, 4, 9), (2, 7, 300), (1, 33, 5, 6), (2, 1, 8), (1, 128, 17)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_kernel_for_each_position_equals_the_reference_through_ties_and_nan(shape, dtype):
    x, raw = torch.randn(shape, dtype=dtype).round(decimals=1), torch.rand(3, shape[1], dtype=dtype)

    def results(backend, x):
        inputs = [x.clone().requires_grad_(), raw.clone().requires_grad_()]
        y = nn.functional.owa(*inputs, per_position=True, backend=backend)
        return y, *torch.autograd.grad(y.sin().sum(), inputs)

    torch.testing.assert_close(results("numba", x), results("reference", x))
    x[0, shape[1] // 2, 2] = torch.nan
    plain = nn.functional.owa(x, raw, per_position=True, backend="numba")  # with no gradient
    for found in (plain, results("numba", x)[0]):
        torch.testing.assert_close(found, results("reference", x)[0], equal_nan=True)
