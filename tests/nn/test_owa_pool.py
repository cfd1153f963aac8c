import math

import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.testing import assert_close

from sortweave import nn
from sortweave.nn.functional import global_owa_pool, owa_pool2d
from tests.helpers import with_gradients


@st.composite
def poolings(draw):
    kernel, stride, sides = (draw(st.tuples(*[st.integers(1, most)] * 2)) for most in (4, 3, 7))
    padding = tuple(draw(st.integers(0, size // 2)) for size in kernel)
    assume(all(n + 2 * p >= k for n, p, k in zip(sides, padding, kernel, strict=True)))
    options = {"kernel_size": kernel, "stride": stride, "padding": padding}
    x = torch.randn(2, 3, *sides, dtype=torch.float64, requires_grad=True)
    return x, options | {"ceil_mode": draw(st.booleans())}


@pytest.mark.slow
@given(case=poolings())
def test_it_contains_max_min_and_average_pooling(case, backend):
    x, options = case
    for init, expected in [
        ("max", F.max_pool2d(x, **options)),
        ("min", -F.max_pool2d(-x, **options)),
        ("mean", F.avg_pool2d(x, **options, count_include_pad=False)),
    ]:
        layer = nn.OWAPool2d(**options, init=init, backend=backend, dtype=x.dtype)
        assert_close(with_gradients(layer(x), x), with_gradients(expected, x))


@given(case=poolings(), channels=st.sampled_from([1, 3]))
def test_the_backends_agree(case, channels):
    x, options = case
    weight = (torch.rand(channels, math.prod(options["kernel_size"])) - 0.2).to(x).requires_grad_()
    found = (owa_pool2d(x, weight, **options, backend=name) for name in ("torch", "reference"))
    assert_close(*(with_gradients(y, x, weight) for y in found))


def test_by_hand(backend, device):
    x = torch.tensor([[1.0, 4], [3, 2]], device=device).expand(2, 2, 2)
    options = {"channels": 2, "init": [[4, 3, 2, 1], [0, 1, 0, 0]], "device": device}
    assert_close(nn.OWAPool2d(2, backend=backend, **options)(x).flatten().tolist(), [3.0, 3.0])
    assert_close(nn.GlobalOWAPool((2, 2), **options)(x[None]).flatten().tolist(), [3.0, 3.0])
    # Of two values, the larger gets the first two ranks' weights: 0.7 * 4 + 0.3 * 1.
    short = nn.OWAPool2d(2, ceil_mode=True, backend=backend, **options)(x[:, :1])
    assert_close(short.flatten().tolist(), [3.1, 4.0], atol=1e-6, rtol=0)
    assert_close(nn.GlobalOWAPool(4, **options)(x[None, :, 0]).flatten(), short.flatten())


def test_a_tie_sends_the_gradient_where_max_pooling_does():
    x = torch.randint(2, (2, 3, 7, 7)).float().requires_grad_()
    layer = nn.OWAPool2d(3, 2, 1, init="max", learn_operators=False)
    assert_close(with_gradients(layer(x), x), with_gradients(F.max_pool2d(x, 3, 2, 1), x))


@pytest.mark.parametrize("sides", [(12,), (3, 4), (2, 2, 2), (1, 1)])
def test_global_pooling_contains_the_adaptive_kinds(sides):
    x = torch.randn(2, 3, *sides)
    for init, kind in [("max", "max"), ("mean", "avg")]:
        expected = getattr(F, f"adaptive_{kind}_pool{len(sides)}d")(x, 1)
        assert_close(nn.GlobalOWAPool(12, init=init)(x), expected)


def test_gradients_against_finite_differences(backend):
    x, weight = torch.randn(1, 2, 4, 3).double(), torch.rand(2, 9).double() + 0.1

    def both(x, weight):
        return owa_pool2d(x, weight, 3, 2, 1, backend=backend), global_owa_pool(x[:, :, :2], weight)

    assert torch.autograd.gradcheck(both, (x.requires_grad_(), weight.requires_grad_()))


def test_a_nan_stays_in_its_window_and_an_empty_batch_passes(backend):
    layer, x = nn.OWAPool2d(2, init="min", backend=backend), torch.randn(2, 1, 4, 4)
    x[0, 0, 1, 0] = math.nan
    assert layer(x).isnan().flatten().tolist() == [True] + [False] * 7
    assert layer(x[:0]).shape == (0, 1, 2, 2)
    assert nn.GlobalOWAPool(16)(x[:0]).shape == (0, 1, 1, 1)


def test_half_precision_is_summed_in_float32():
    x = torch.full((1, 1, 64, 64), 30.0, dtype=torch.float16)
    y = nn.GlobalOWAPool((64, 64), dtype=x.dtype)(x)
    assert (y.item(), y.dtype) == (30, x.dtype)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.OWAPool2d((2, 2, 2)), "one number or two"),
        (lambda: nn.OWAPool2d(3, padding=2), "at most half"),
        (lambda: nn.OWAPool2d(2, backend="triton"), "backend must be one of"),
        (lambda: nn.OWAPool2d(3)(torch.ones(1, 1, 2, 9)), r"found a map of \(2, 9\)"),
        (lambda: nn.OWAPool2d(2)(torch.ones(4, 4)), r"found \(4, 4\)"),
        (lambda: nn.OWAPool2d(2, channels=3)(torch.ones(1, 1, 2, 2)), "3 channels; found 1"),
        (lambda: owa_pool2d(torch.ones(1, 2, 2), torch.ones(1, 3), 2), "4 values; found 3"),
        (lambda: nn.GlobalOWAPool(4)(torch.ones(1, 1, 5)), "up to 4 values a channel; found 5"),
        (lambda: nn.GlobalOWAPool(4)(torch.ones(1, 4)), r"found \(1, 4\)"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_kernel_refuses_more_ranks_than_it_can_count():
    with pytest.raises(ValueError, match="up to 32,768 values; found 33,124"):
        nn.OWAPool2d(182, backend="numba")(torch.ones(1, 1, 182, 182))
