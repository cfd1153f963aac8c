import copy

import pytest
import torch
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
