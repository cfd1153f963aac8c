"""The wide dense layer of the MNIST network, beside torch's own in float64."""

from copy import deepcopy
from unittest.mock import patch

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from sortweave import models, surgery
from sortweave._ops.dense import _numba, skipping_zeros
from sortweave.training._devices import using_threads
from tests.helpers import LAYOUTS, assert_near


def sparse(*shape, density=0.1):
    return torch.randn(shape) * (torch.rand(shape) < density)


def outputs_and_gradients(call, layer, x, grad, **options):
    y = call(layer, x := x.clone().requires_grad_())
    return y, *torch.autograd.grad(y, [x, *layer.parameters()], grad.to(y), **options)


def plainly(layer, x):
    return layer(x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@settings(max_examples=15)
@given(
    batch=st.sampled_from([1, 7, 70]),
    inputs=st.sampled_from([4096, 4099, 4223]),
    outputs=st.sampled_from([35, 64, 135]),
    density=st.sampled_from([0, 0.1, 1]),
    threads=st.sampled_from([1, 3]),
    layout=st.sampled_from(list(LAYOUTS)),
)
def test_it_is_the_plain_layer(dtype, batch, inputs, outputs, density, threads, layout):
    layer = torch.nn.Linear(inputs, outputs, dtype=dtype)
    x = sparse(batch, inputs, density=density).to(dtype)
    grad = sparse(batch, outputs, density=density)

    def laid_out(layer, x):
        return skipping_zeros(layer, LAYOUTS[layout](x[..., None])[..., 0])

    with using_threads(threads):
        found = outputs_and_gradients(laid_out, layer, x, grad)
    exact = outputs_and_gradients(plainly, deepcopy(layer).double(), x.double(), grad)
    assert_near(found, exact, dtype)


def test_training_the_mnist_network_uses_both_kernels_and_predicting_neither():
    model, x = models.MNISTNet(first="conv", maps=6, hidden=40), torch.rand(8, 1, 28, 28)
    torch.nn.init.constant_(model.first.bias, -0.5)
    with (
        patch.object(_numba, "forward", wraps=_numba.forward) as forward,
        patch.object(_numba, "sparse_product", wraps=_numba.sparse_product) as product,
    ):
        model(x).sum().backward()
        with torch.no_grad():
            model(x)
    assert (forward.call_count, product.call_count) == (1, 2)


def test_a_nan_stays_in_its_sample():
    x = sparse(3, 4096)
    x[1, 77] = torch.nan
    assert skipping_zeros(torch.nn.Linear(4096, 40), x).isnan().sum(1).tolist() == [0, 40, 0]


def test_second_derivatives_and_autocast():
    layer, x, grad = torch.nn.Linear(4096, 40), sparse(4, 4096), sparse(4, 40)

    def second(call):
        _, grad_x, *_ = outputs_and_gradients(call, layer, x, grad, create_graph=True)
        return torch.autograd.grad(grad_x.square().sum(), layer.weight)

    assert_close(second(skipping_zeros), second(plainly))
    with torch.autocast("cpu"):
        assert_close(skipping_zeros(layer, x), layer(x))


def test_the_layer_still_takes_surgery_and_reports_a_wrong_shape():
    model = models.MNISTNet(first="conv", maps=6, hidden=40, dropout=0)
    x = torch.rand(2, 1, 28, 28)
    assert_close(surgery.insert_owa(model, before="hidden", features=2)(x), model(x))
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        skipping_zeros(model.hidden, sparse(2, 5000))
