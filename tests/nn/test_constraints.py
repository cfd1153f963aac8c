"""A constraint holds in any training loop, as if `constrain_` followed each step."""

import pytest
import torch
from torch.func import functional_call
from torch.testing import assert_close

from sortweave import graphs, nn

X = torch.randn(3, 2, 9, generator=torch.Generator().manual_seed(0))


def network(constraint="simplex"):
    torch.manual_seed(0)
    grid = graphs.grid((3, 3))
    layers = (nn.ReceptiveGraphConv(grid, 2, 2, constraint=constraint) for _ in range(3))
    model = torch.nn.Sequential(*layers)
    nn.share_schemes(model[:2])
    return model


def by_hand(model):
    @torch.no_grad()
    def step():
        for parameter in model.parameters():
            parameter -= 0.5 * parameter.grad

    return step


def by_adam(model):
    return torch.optim.Adam(model.parameters(), 0.1, fused=True).step


def trained(model, stepper, call=None, after_step=lambda model: None):
    step, call = stepper(model), call or model
    for _ in range(4):
        model.zero_grad()
        loss = call(X).sin().mean() + call(2 * X).square().mean()  # two passes, one backward
        loss.backward()
        step()
        after_step(model)
    return model.eval()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stepper", [by_hand, by_adam])
@pytest.mark.parametrize("constraint", ["positive", "normalized", "simplex"])
def test_a_plain_loop_ends_where_an_explicit_one_does(constraint, stepper):
    explicit = trained(network(constraint), stepper, after_step=nn.constrain_)
    with torch.inference_mode():
        expected = explicit(X)
    plain = trained(network(constraint), stepper)
    with torch.inference_mode():
        assert_close(plain(X), expected)
    assert_close(trained(network(constraint), stepper).state_dict(), explicit.state_dict())
    assert not torch.allclose(trained(network(None), stepper)(X), expected, atol=1e-3)


def test_under_compile():
    model = network()
    trained(model, by_adam, torch.compile(model, backend="aot_eager", fullgraph=True))
    explicit = trained(network(), by_adam, after_step=nn.constrain_)
    assert_close(model.state_dict(), explicit.state_dict())


def test_a_scheme_that_is_frozen_just_after_a_step_is_projected_too():
    model = trained(network(), by_adam)
    nn.freeze_schemes(model)
    assert_close(model(X), trained(network(), by_adam, after_step=nn.constrain_)(X))


def test_a_callers_own_tensors_are_projected_and_left_as_they_are():
    layer = network()[2]
    given = torch.randn_like(layer.scheme)
    kept, y = given.clone(), functional_call(layer, {"scheme": given}, X)
    assert torch.equal(given, kept)
    layer.scheme.data.copy_(given)
    nn.constrain_(layer)
    assert_close(y, layer(X))


def test_a_stored_scheme_off_its_constraint_gives_its_stored_results():
    free = trained(network(None), by_adam)
    model = network().eval()
    model.load_state_dict(free.state_dict())
    assert torch.equal(model(X), free(X))
    model.train()(X)
    assert model[0].scheme.min() == 0
