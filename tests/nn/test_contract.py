"""Every public layer, on every backend, gives the reference's numbers under PyTorch's tools."""

import copy
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import onnxruntime
import pytest
import torch
from torch.autograd import forward_ad
from torch.func import functional_call
from torch.utils.checkpoint import checkpoint

from sortweave import graphs, nn
from tests.helpers import TRITON_DEVICE, assert_same_weights, needs_triton
from tests.nn.zoo import ORDERS, Zoo, images, loss, trainable, with_gradients

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error:There is a performance drop")]
CPU_BACKENDS = ["auto", "numba", "torch", "reference"]


@pytest.fixture(params=[*CPU_BACKENDS, pytest.param("triton", marks=needs_triton)])
def backend(request):
    return request.param


@pytest.fixture
def device(backend):
    return TRITON_DEVICE if backend in ("triton", "auto") else "cpu"


@pytest.fixture
def zoo(backend, device):
    return Zoo(backend).to(device)


@pytest.fixture
def x(device):
    return images(3).to(device)


def assert_close(found, expected, tolerance=1e-4):
    options = {"check_device": False, "check_dtype": False}
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=tolerance, **options)


def exact(x):
    return with_gradients(Zoo("reference").double(), x.cpu().double())


def outputs_of(results):
    return {name: value for name, value in results.items() if not name.startswith("d/")}


def test_no_public_layer_is_missing():
    public = {each for name in nn.__all__ if isinstance(each := getattr(nn, name), type)}
    assert public <= set(map(type, Zoo("auto").modules()))


def for_tracing(backend, device="cpu"):
    """A zoo, and the reference's in float64."""
    pair = Zoo(backend).to(device), Zoo("reference").double()
    return pair if backend == "auto" else [zoo.narrowed() for zoo in pair]


def assert_compiles(zoo, reference, device, compiler):
    torch.compiler.reset()
    compiled = torch.compile(zoo, fullgraph=True, backend=compiler)
    for batch in (4, 2, 7):
        x = images(batch).to(device)
        with torch.compiler.set_stance("default" if batch == 4 else "fail_on_recompile"):
            found = with_gradients(zoo, x, compiled)
        assert_close(found, with_gradients(reference, x.cpu().double()))
        zoo(x)  # an eager call between two compiled ones


def test_compile_without_breaks_as_the_batch_changes(backend, device):
    assert_compiles(*for_tracing(backend, device), device, "aot_eager")


def test_compile_for_inference():
    torch.compiler.reset()
    layer, x = nn.ReceptiveGraphConv(graphs.grid((6,)), 2, 2), torch.randn(3, 2, 6)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        assert_close(torch.compile(layer, fullgraph=True, backend="aot_eager")(x), layer(x), 0)


@pytest.mark.skipif(not shutil.which("g++"), reason="Inductor needs a C++ compiler")
def test_compile_with_inductor():
    assert_compiles(*for_tracing("numba"), "cpu", "inductor")


def test_compile_around_a_transform():
    torch.compiler.reset()
    layer, x = nn.ReceptiveGraphConv(graphs.grid((6,)), 2, 2), torch.randn(3, 2, 6)

    def derivatives(x):
        return torch.func.jvp(layer, (x,), (x,))[1], torch.func.grad(lambda x: layer(x).sum())(x)

    assert_close(torch.compile(derivatives, fullgraph=True, backend="aot_eager")(x), derivatives(x))


def export(model, x, **options):
    return torch.export.export(
        model, (x,), dynamic_shapes=[{0: torch.export.Dim("batch")}], **options
    )


def test_export(backend, device, x, tmp_path):
    zoo, reference = for_tracing(backend, device)
    torch.export.save(export(zoo, x, strict=backend == "torch"), tmp_path / "zoo.pt2")
    program = torch.export.load(tmp_path / "zoo.pt2")
    assert "ops.sortweave" not in program.graph_module.code
    for batch in (1, 5):
        assert_close(program.module()(images(batch).to(x)), reference(images(batch).double()))


def in_onnxruntime(model, x):
    proto = torch.onnx.export(export(model.eval(), x), verbose=False).model_proto
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    name = session.get_inputs()[0].name
    return lambda x: [torch.from_numpy(y) for y in session.run(None, {name: x.numpy()})]


def test_onnx(backend):
    zoo, reference = for_tracing(backend)
    run = in_onnxruntime(zoo, images(3))
    for batch in (1, 4):
        assert_close(run(images(batch)), list(reference(images(batch).double()).values()))


def test_onnx_breaks_ties_as_eager_does():
    class EveryOrder(torch.nn.ModuleList):
        def forward(self, x):
            return [layer(x) for layer in self]

    model = EveryOrder(nn.OWA(3, 1, order=order, concat=False, init="max") for order in ORDERS)
    tied = torch.tensor([[1.0, 0], [0, 1], [0, 0]])
    x = torch.stack([tied, tied.flip(0), tied.roll(1, 0)])
    run = in_onnxruntime(model, x)
    assert_close(run(x[:1])[0], torch.tensor([[[1.0, 0]]]))
    for batch in (1, 3):
        assert_close(run(x[:batch]), model(x[:batch]))


def test_autocast(zoo, x):
    x = x.bfloat16().float()  # so that rounding swaps no ranks
    with torch.autocast(x.device.type, torch.bfloat16):
        found = with_gradients(zoo, x)
    for name, expected in exact(x).items():
        assert (found[name].cpu() - expected).norm() <= 0.03 * expected.norm(), name
    assert (found["learned"].dtype, found["sum"].dtype) == (torch.bfloat16, torch.float32)


def test_channels_last(zoo, x, backend):
    zoo.to(memory_format=torch.channels_last)
    found = with_gradients(zoo, x.to(memory_format=torch.channels_last))
    assert_close(found, exact(x))
    for name in ["pool", "padded_pool", "learned"] + ["sum", "operated"] * (backend != "reference"):
        assert found[name].movedim(1, -1).is_contiguous(), name


def test_float64(zoo, x, backend):
    if backend == "triton":
        with pytest.raises(ValueError, match="found float64"):
            zoo.double()(x.double())
        return
    found = with_gradients(zoo.double(), x.double())
    assert {value.dtype for value in found.values()} == {torch.float64}
    assert_close(found, exact(x), 1e-11)


def test_deepcopy_and_pickle(zoo, x):
    zoo(x)
    for twin in (copy.deepcopy(zoo), pickle.loads(pickle.dumps(zoo))):
        assert_close(twin(x), outputs_of(exact(x)))
        assert not {*twin.parameters()} & {*zoo.parameters()}


def test_construction_on_the_meta_device(zoo, x, backend):
    with torch.device("meta"):
        empty = Zoo(backend)
    assert all(tensor.is_meta for tensor in empty.state_dict().values())
    shapes = {name: y.shape for name, y in empty(x.to("meta")).items()}
    assert shapes == {name: y.shape for name, y in outputs_of(exact(x)).items()}
    empty.to_empty(device=x.device).load_state_dict(zoo.state_dict())
    assert_close(with_gradients(empty, x), exact(x))


def test_gradients_for_each_sample_by_grad_and_vmap(zoo, x):
    def of_one(parameters, sample):
        return loss(functional_call(zoo, parameters, sample[None]))

    found = torch.vmap(torch.func.grad(of_one), (None, 0))(trainable(zoo), x)
    for number, sample in enumerate(x):
        expected = exact(sample[None])
        assert_close(
            {n: g[number] for n, g in found.items()}, {n: expected[f"d/{n}"] for n in found}
        )


def test_an_ensemble_by_vmap(zoo, x):
    other = copy.deepcopy(zoo)
    for parameter in trainable(other).values():
        parameter.data.add_(0.1)
    nn.constrain_(other)
    found = torch.vmap(lambda *state: functional_call(zoo, state, x))(
        *torch.func.stack_module_state([zoo, other])
    )
    assert_close({name: y[1] for name, y in found.items()}, other(x))


def test_double_backward(zoo, x):
    def second_derivatives(model, x):
        x = x.detach().requires_grad_()
        (slope,) = torch.autograd.grad(loss(model(x)), x, create_graph=True)
        return torch.autograd.grad(slope.square().mean(), [x, *trainable(model).values()])

    expected = second_derivatives(Zoo("reference").double(), x.cpu().double())
    assert_close(second_derivatives(zoo, x), expected)


def test_forward_mode(zoo, x):
    tangent = images(3, seed=1).to(x)
    expected = (exact(x)["d/x"] * tangent.cpu()).sum()
    assert_close(torch.func.jvp(lambda x: loss(zoo(x)), (x,), (tangent,))[1], expected)
    with forward_ad.dual_level():
        dual = loss(zoo(forward_ad.make_dual(x, tangent)))
        assert_close(forward_ad.unpack_dual(dual).tangent, expected)


@pytest.mark.parametrize("reentrant", [False, True])
def test_activation_checkpointing(zoo, x, reentrant):
    x = x.requires_grad_()
    checkpoint(lambda x: loss(zoo(x)), x, use_reentrant=reentrant).backward()
    found = {f"d/{name}": each.grad for name, each in ({"x": x} | trainable(zoo)).items()}
    assert_close(found, {name: value for name, value in exact(x).items() if name in found})


def test_deterministic_mode(zoo, x, monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    try:
        first, second = with_gradients(zoo, x), with_gradients(zoo, x)
    finally:
        torch.use_deterministic_algorithms(False)
    assert_close(first, second, 0)
    assert_close(first, exact(x))


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_train_as_one(tmp_path):
    backends = CPU_BACKENDS + ["triton"] * (os.environ.get("TRITON_INTERPRET") == "1")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "tests.nn.train_in_parallel"]
    processes = [
        subprocess.Popen(
            [*command, rank, tmp_path, *backends], env=environment, cwd=Path(__file__).parents[2]
        )
        for rank in "01"
    ]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    alone = Zoo("reference")
    optimizer = torch.optim.SGD(alone.parameters(), 0.002)
    for step in range(2):
        optimizer.zero_grad()
        (loss(alone(images(4, step))) / 2).backward()
        optimizer.step()
        nn.constrain_(alone)
    for backend in backends:
        first, second = Zoo(backend), Zoo(backend)
        first.load_state_dict(torch.load(tmp_path / f"{backend}-0.pt"))
        second.load_state_dict(torch.load(tmp_path / f"{backend}-1.pt"))
        assert_same_weights(first, second)
        assert_close(first.state_dict(), alone.state_dict(), 1e-5)
