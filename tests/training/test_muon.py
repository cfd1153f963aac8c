import copy

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close

from sortweave.training._muon import Muon, inverse_roots

OPTIONS = {"lr": 0.01, "betas": (0.9, 0.999), "weight_decay": 0.1}


@pytest.mark.parametrize("columns", [3, 8, 40])
@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
def test_singular_values_fifty_times_apart_come_out_near_one(columns, size):
    left, _, right = torch.linalg.svd(torch.randn(8, columns), full_matrices=False)
    x = size * left * torch.logspace(0, -1.7, len(right)) @ right
    evened = left.T @ inverse_roots((x @ x.T)[None])[0] @ x @ right.T
    assert_close(evened, evened.diag().diag(), atol=0.02, rtol=0)
    assert 0.6 < evened.diag().min() < evened.diag().max() < 1.25


def test_a_gradient_of_zero_only_decays_the_weights():
    weight = torch.nn.Parameter(torch.ones(4, 3, 2))
    weight.grad = torch.zeros_like(weight)
    Muon([{"params": [weight], "hidden": True, **OPTIONS}]).step()
    assert_close(weight.data, torch.full((4, 3, 2), 1 - 2 * 0.01 * 0.1))


def test_the_other_parameters_follow_adamw():
    ours = torch.nn.Linear(3, 2)
    theirs, x = copy.deepcopy(ours), torch.randn(5, 3)
    for model, optimizer in [
        (ours, Muon([{"params": ours.parameters(), **OPTIONS}])),
        (theirs, torch.optim.AdamW(theirs.parameters(), **OPTIONS)),
    ]:
        for _ in range(3):
            optimizer.zero_grad()
            model(x).square().sum().backward()
            optimizer.step()
    assert_close(ours.state_dict(), theirs.state_dict())


class RoundedProducts(TorchFunctionMode):
    """Rounds the factors of each product, as a processor with bfloat16 does when it may."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        multiplies = "mm" in function.__name__ or function.__name__ == "matmul"
        if multiplies and torch.backends.mkldnn.matmul.fp32_precision == "bf16":
            args = (*args[:-2], *(each.bfloat16().float() for each in args[-2:]))
        return function(*args, **kwargs or {})


def test_the_models_precision_does_not_reach_a_step(device):
    gradient = torch.randn(16, 2, device=device) @ torch.randn(2, 40, device=device)

    def stepped():
        weight = torch.nn.Parameter(torch.zeros_like(gradient))
        weight.grad = gradient
        Muon([{"params": [weight], "hidden": True, **OPTIONS}]).step()
        return weight.data

    expected = stepped()
    cuda, cpu = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
    before = cuda.fp32_precision, cpu.fp32_precision
    cuda.fp32_precision, cpu.fp32_precision = "tf32", "bf16"
    try:
        with RoundedProducts(), torch.autocast(device, torch.bfloat16):
            assert torch.equal(stepped(), expected)
        assert (cuda.fp32_precision, cpu.fp32_precision) == ("tf32", "bf16")
    finally:
        cuda.fp32_precision, cpu.fp32_precision = before
