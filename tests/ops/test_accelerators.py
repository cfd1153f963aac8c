"""What an accelerator needs, as far as a CPU can show it: few operations, and no waiting."""

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from sortweave import _placement, estimators, graphs, nn, training
from sortweave.training import Trainer, _tally
from tests.conftest import needs_cuda
from tests.helpers import with_gradients

QUICK = {"training.epochs": 1, "training.frozen_epochs": 0, "data.train_limit": 400}
QUICK |= {"training.batch_size": 8, "data.test_limit": 20}


class Operations(TorchDispatchMode):
    """`reads` are those whose result, or its shape, the host must wait for."""

    count = reads = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
        by_numbers = function is torch.ops.aten.index.Tensor and all(
            each is None or each.dtype != torch.bool for each in args[1]
        )
        self.count += 1
        self.reads += bool(waits & set(function.tags)) and not by_numbers
        return function(*args, **(kwargs or {}))


class Conversions(TorchFunctionMode):
    """The other ways to read a tensor, which dispatch no operation on the CPU."""

    reads = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.reads += function.__name__ in ("tolist", "numpy", "cpu")
        return function(*args, **(kwargs or {}))


@pytest.fixture
def _as_on_an_accelerator(monkeypatch):
    monkeypatch.setattr(_tally, "free_to_read", lambda tensor: False)


def with_degrees(degrees):
    sources = torch.cat([torch.randperm(len(degrees))[:degree] for degree in degrees])
    return graphs.Graph(
        torch.stack([sources, torch.repeat_interleave(torch.tensor(degrees))]), len(degrees)
    )


def test_an_irregular_graph_takes_few_operations():
    def operations(degrees):
        layer = nn.ReceptiveGraphConv(
            with_degrees(degrees), 2, 2, 3, init="uniform", backend="torch"
        )
        x = torch.randn(2, 2, len(degrees), requires_grad=True)
        layer(x)
        with Operations() as seen:
            with_gradients(layer(x), x, *layer.parameters())
        tables = layer.graph._edges.on(x.device).by_degree
        assert sum(table.edges.numel() for table in tables) < 2 * layer.graph.num_edges
        return seen.count

    # Each doubling of the degree makes a group: 8 here, for 128 degrees.
    assert operations(list(range(1, 129))) < 5 * operations([64] * 128) < 750


def every_layer(device):
    graph, options = graphs.grid((4, 4)), {"backend": "torch"}
    return torch.nn.Sequential(
        nn.ReceptiveGraphConv(graph, 2, 4, constraint="simplex", **options),
        nn.ReceptiveGraphConv(graph, 4, 4, learn_scheme=False, groups=2, **options),
        nn.OWA(4, 2, order="total_variation", graph=graph, **options),
        torch.nn.Unflatten(2, (4, 4)),
        nn.OWA(6, 2, **options),
        nn.OWAPool2d(3, 2, 1, **options),
        nn.GlobalOWAPool(9),
    ).to(device)


def test_a_warm_step_reads_no_value_back():
    model, x, reads = every_layer("cpu"), torch.randn(3, 2, 16, requires_grad=True), []
    for _ in range(3):
        with Conversions() as conversions, Operations() as operations:
            model(x).sum().backward()
            nn.constrain_(model)
        reads.append(conversions.reads + operations.reads)
    assert reads[0] > 0 == reads[2]


@needs_cuda
def test_a_cuda_graph_captures_a_warm_step():
    model, x = every_layer("cuda"), torch.randn(3, 2, 16, device="cuda", requires_grad=True)
    expected = with_gradients(model(x), x)
    assert_close(with_gradients(torch.cuda.make_graphed_callables(model, (x,))(x), x), expected)


def test_training_reads_its_losses_seldom_and_reports_the_same(request, monkeypatch):
    def history():
        (epoch,) = training.fit("digits-owa", overrides=QUICK, device="cpu", progress=False).history
        overrides = QUICK | {"training.learning_rate": 1e30}
        with pytest.raises(training.DivergedError) as error:
            training.fit("digits-owa", overrides=overrides, device="cpu", progress=False)
        return epoch | {"seconds": None, "error": str(error.value)}

    expected, train, reads = history(), Trainer._train, []

    def watched(*arguments):
        with Conversions() as conversions:
            record = train(*arguments)
        reads.append(conversions.reads)
        return record

    request.getfixturevalue("_as_on_an_accelerator")
    monkeypatch.setattr(Trainer, "_train", watched)
    assert history() == expected
    assert reads == [2]  # in 50 steps


@pytest.mark.parametrize("wanted", [True, False])
def test_deterministic_algorithms_can_be_turned_off(wanted, monkeypatch):
    seen, train = set(), Trainer._train

    def watched(*arguments):
        seen.add(torch.are_deterministic_algorithms_enabled())
        return train(*arguments)

    monkeypatch.setattr(Trainer, "_train", watched)
    overrides = QUICK | {"training.deterministic": wanted, "data.train_limit": 16}
    training.fit("digits-owa", overrides=overrides, progress=False)
    x, options = np.random.default_rng(0).normal(size=(80, 3)), {"max_epochs": 1}
    estimators.ReceptiveGraphRegressor(deterministic=wanted, **options).fit(x, x[:, 0])
    estimators.ReceptiveGraphImputer(deterministic=wanted, **options).fit(x)
    assert seen == {wanted}


def test_another_default_device_changes_nothing():
    """The meta device stands in for CUDA: a CPU generator fails on both."""
    x, options = (
        np.random.default_rng(0).normal(size=(120, 3)),
        {"max_epochs": 1, "random_state": 0},
    )
    overrides = QUICK | {"augment.flip": True, "augment.brightness": 0.1, "data.train_limit": 16}

    def results():
        return [
            training.fit("digits-graph", overrides=overrides, device="cpu").history[0]["loss"],
            estimators.ReceptiveGraphRegressor(encoding="bins", **options)
            .fit(x, x[:, 0])
            .predict(x),
            estimators.ReceptiveGraphRegressor(**options)
            .fit(x.reshape(6, 1, 20, 3), x[:6, 0])
            .history_[0]["loss"],
            estimators.ReceptiveGraphForecaster(members=1, **options).fit(x).predict(x),
            estimators.ReceptiveGraphImputer(**options).fit_transform(np.where(x > 1.5, np.nan, x)),
        ]

    expected = results()
    with torch.device("meta"):
        np.testing.assert_equal(results(), expected)
        with _placement.cpu_by_default(), _placement.callers_default_device():
            assert torch.ones(1).is_meta


def test_nothing_is_moved_and_cast_in_one_call():
    class Copies(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            assert result.device == args[0].device or result.dtype == args[0].dtype
            return result

    x = torch.ones(2, dtype=torch.float64)
    with Copies():
        found = _placement.moved(x, torch.device("meta"), torch.float32)
    assert (found.is_meta, found.dtype) == (True, torch.float32)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_chebyshev_baseline_under_autocast(dtype, device):
    pytest.importorskip("torch_geometric")
    from sortweave.models._chebyshev import Chebyshev

    spokes = torch.arange(1, 600)
    star = torch.stack([spokes, 0 * spokes])
    layer = Chebyshev(graphs.Graph(torch.cat([star, star.flip(0)], 1), 600), 3, 4, 3).to(device)
    x = torch.randn(2, 3, 600, device=device).bfloat16().float().requires_grad_()
    expected = with_gradients(layer(x), x)
    with torch.autocast(device, torch.bfloat16):
        y = layer(x.to(dtype))
    for found, exact in zip(with_gradients(y.float(), x), expected, strict=True):
        assert (found - exact).norm() < 0.02 * exact.norm()
