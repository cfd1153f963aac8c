"""Models that other tools average, wrap, copy or count."""

import pytest
import torch
from torch.nn.utils import parametrize, prune
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

import sortweave
from sortweave import graphs, nn

GRID = graphs.grid((12, 12))
CLUSTERS = graphs.coarsen(GRID)[0].clusters
X = torch.randn(2, 2, 144)


def layers(count=2, **options):
    return torch.nn.Sequential(
        *(nn.ReceptiveGraphConv(GRID, 2, 2, **options) for _ in range(count))
    )


@pytest.mark.parametrize("decay", [0.9, 0.9999])
def test_averaging_the_buffers_changes_nothing(decay):
    def build():
        return layers(1).extend([nn.GraphPool(CLUSTERS), nn.GraphUnpool(CLUSTERS)])

    model, fresh = build(), build()
    averaged = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    for _ in range(50):
        averaged.update_parameters(model)
    fresh.load_state_dict(averaged.module.state_dict())
    torch.compiler.reset()
    for twin in (averaged, torch.compile(averaged, backend="aot_eager"), fresh):
        assert_close(twin(X), model(X))


@pytest.mark.parametrize(
    ("saved", "other", "message"),
    [
        (nn.OWA(2, 1, order="max"), nn.OWA(2, 1), "expected order='sum'; found 'max'"),
        (nn.OWA(2, 1, per_position=True), nn.OWA(2, 1), "per_position"),
        (nn.OWA(2, 1, order=torch.sum), nn.OWA(2, 1), "found 'a function'"),
        (nn.GraphPool(CLUSTERS, "mean"), nn.GraphPool(CLUSTERS), "mode"),
        (nn.OWAPool2d(2, stride=1), nn.OWAPool2d(2), "stride"),
        (nn.ReceptiveGraphConv(GRID, 4, 2, groups=2), nn.ReceptiveGraphConv(GRID, 2, 2), "groups"),
    ],
)
def test_a_file_of_another_function_is_refused(saved, other, message, tmp_path):
    sortweave.save(saved, tmp_path / "model")
    with pytest.raises(ValueError, match=message):
        sortweave.load(tmp_path / "model", other)


def test_separate_schemes_do_not_load_into_a_shared_one(tmp_path):
    nn.share_schemes(shared := layers())
    sortweave.save(layers(), tmp_path / "separate")
    with pytest.raises(ValueError, match=r"the values of '0\.scheme', which it shares"):
        sortweave.load(tmp_path / "separate", shared)
    sortweave.save(shared, tmp_path / "shared")
    assert_close(sortweave.load(tmp_path / "shared", layers())(X), shared(X))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda layer: prune.l1_unstructured(layer, "scheme", 0.5),
        lambda layer: parametrize.register_parametrization(layer, "scheme", torch.nn.Tanh()),
    ],
)
def test_a_computed_scheme_freezes_and_is_otherwise_refused(wrap):
    wrap((model := layers(1, constraint="simplex"))[0])
    for call in (nn.constrain_, nn.share_schemes, lambda m: nn.prune_edges(m, 0.5)):
        with pytest.raises(ValueError, match="prune or parametrize"):
            call(model)
    nn.freeze_schemes(model)
    assert {name for name, p in model.named_parameters() if p.requires_grad} == {
        "0.weight",
        "0.bias",
    }


def test_constraints_attach_through_a_wrapped_optimizer():
    class Prepared(torch.optim.Optimizer):
        """As in Accelerate, which skips the base's constructor."""

        def __init__(self, optimizer):
            self.optimizer, self.step = optimizer, lambda: optimizer.step()

    model = layers(1, constraint="positive")
    nn.attach_constraints(model, optimizer := Prepared(torch.optim.SGD(model.parameters(), 1)))
    model(X).sum().backward()
    optimizer.step()
    assert model[0].scheme.min() == 0


def test_compiled_models_save_and_load_as_plain_ones(tmp_path):
    model = layers()
    partly = torch.nn.Sequential(torch.compile(model[0], backend="eager"), model[1])
    for compiled in (torch.compile(model, backend="eager"), partly):
        sortweave.save(compiled, tmp_path / "model")
        assert_close(sortweave.load(tmp_path / "model", layers())(X), model(X))
        assert sortweave.load(tmp_path / "model", compiled) is compiled
    assert hasattr(partly[0], "_orig_mod")


def test_a_meta_model_keeps_shared_schemes_and_loads_once_it_has_memory(tmp_path):
    nn.share_schemes(model := layers())
    sortweave.save(model, tmp_path / "model")
    with torch.device("meta"):
        nn.share_schemes(empty := layers())
    with pytest.raises(ValueError, match="to_empty"):
        sortweave.load(tmp_path / "model", empty)
    sortweave.load(tmp_path / "model", empty.to_empty(device="cpu"))
    assert empty[0].scheme is empty[1].scheme
    assert_close(empty(X), model(X))


def test_a_graph_among_hyperparameters_loads_safely(tmp_path):
    torch.save({"hyper_parameters": {"graph": GRID}}, tmp_path / "checkpoint")
    graph = torch.load(tmp_path / "checkpoint", weights_only=True)["hyper_parameters"]["graph"]
    assert graph == GRID
    assert nn.ReceptiveGraphConv(graph, 1, 1, init="circulant").kernel_size == 5


def test_flops_are_counted(backend):
    with FlopCounterMode(display=False) as counter:
        nn.ReceptiveGraphConv(GRID, 2, 7, backend=backend)(X)
    assert counter.get_total_flops() >= 2 * len(X) * 144 * 2 * 7 * 5
