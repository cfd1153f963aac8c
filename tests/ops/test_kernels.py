"""The Numba and Triton kernels beside the float64 reference, on awkward shapes.

Without a GPU, Triton's kernels run in its interpreter.
"""

from unittest.mock import patch

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sortweave import graphs, nn
from sortweave._ops.owa import ORDERS
from sortweave.nn.functional import global_owa_pool, owa, owa_pool2d, receptive_graph_conv
from tests.helpers import LAYOUTS, TRITON_DEVICE, assert_near, needs_triton, random_graph

HALVES = torch.bfloat16, torch.float16
KERNELS = [
    *(
        pytest.param(("numba", "cpu", t), id=f"numba-{t}")
        for t in (torch.float32, torch.float64, *HALVES)
    ),
    *(
        pytest.param(("triton", TRITON_DEVICE, t), id=f"triton-{t}", marks=needs_triton)
        for t in (torch.float32, *HALVES)
    ),
]
# Around the edges of vectors, panels, tiles and blocks.
odd_sizes = st.sampled_from([1, 2, 3, 7, 8, 9, 16, 17, 33])
layouts = st.sampled_from(list(LAYOUTS))
seeds = st.integers(0, 999)


@pytest.fixture(params=KERNELS)
def kernel(request):
    return request.param


@pytest.fixture(params=[1, 3])
def _threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


def assert_matches_reference(function, kernel, tensors, needs=None, layout="contiguous"):
    backend, device, dtype = kernel
    rounded = [tensor.to(dtype) for tensor in tensors]

    def run(backend, **to):
        inputs = [tensor.to(**to, copy=True) for tensor in rounded]
        inputs[0] = LAYOUTS[layout](inputs[0])
        wanted = [
            t.requires_grad_() for t, n in zip(inputs, needs or [1] * len(inputs), strict=True) if n
        ]
        y = function(*inputs, backend=backend)
        noise = torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).to(dtype)
        grad = LAYOUTS[layout](noise.to(y))
        return y, *torch.autograd.grad(y, wanted, grad, materialize_grads=True)

    assert_near(
        run(backend, device=device, dtype=dtype), run("reference", dtype=torch.float64), dtype
    )


def convolution_on(graph):
    return lambda x, *parameters, backend: receptive_graph_conv(
        x, graph, *parameters, backend=backend
    )


def graph_inputs(graph, batch, p, q, k, one_hot=False):
    scheme = (
        torch.eye(k)[torch.randint(k, [graph.num_edges])]
        if one_hot
        else torch.randn(graph.num_edges, k)
    )
    return torch.randn(batch, p, graph.num_nodes), scheme, torch.randn(q, p, k), torch.randn(q)


def sample_owa(kernel, shape, features, order, concat, layout, needs_x, seed):
    assume(len(shape) > 2 or order not in ("entropy", "total_variation"))
    torch.manual_seed(seed)
    # Eighths add up exactly, so that every backend meets the same ties.
    x = (8 * torch.randn(shape)).round() / 8
    raw = torch.rand(features, shape[1]) - 0.2
    raw[:, 0] = raw[:, 0].abs() + 0.5  # a row that sums to nearly nothing would magnify rounding

    def function(x, raw, backend):
        return owa(x, raw, order=order, concat=concat, backend=backend)

    assert_matches_reference(function, kernel, (x, raw), (needs_x, True), layout)


def sample_graph_conv(kernel, shape, graph_size, one_hot, layout, needs, seed):
    torch.manual_seed(seed)
    graph = random_graph(*graph_size)
    tensors = graph_inputs(graph, *shape, one_hot)
    assert_matches_reference(convolution_on(graph), kernel, tensors, needs, layout)


OWA_CASES = {
    "shape": st.builds(
        lambda batch, channels, spatial: (batch, channels, *spatial),
        st.integers(0, 4), odd_sizes, st.lists(st.integers(1, 7), max_size=3),
    ),
    "features": odd_sizes,
    "order": st.sampled_from([order for order in ORDERS if order != "random"]),
    "concat": st.booleans(),
    "layout": layouts,
    "needs_x": st.booleans(),
    "seed": seeds,
}  # fmt: skip
GRAPH_CASES = {
    "shape": st.tuples(st.sampled_from([0, 1, 2, 5, 9]), odd_sizes, odd_sizes, odd_sizes),
    "graph_size": st.tuples(st.integers(1, 19), st.integers(1, 11), st.integers(0, 60)),
    "one_hot": st.booleans(),
    "layout": layouts,
    "needs": st.tuples(*[st.booleans()] * 4).filter(any),
    "seed": seeds,
}


@pytest.mark.usefixtures("_threads")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@given(extra=st.lists(st.integers(1, 3), max_size=2), depthwise=st.booleans(), **GRAPH_CASES)
def test_sampled_extra_axes_and_depthwise_layers(
    dtype, extra, depthwise, shape, graph_size, one_hot, layout, needs, seed
):
    torch.manual_seed(seed)
    graph, (batch, p, q, k) = random_graph(*graph_size[:2], 4 * graph_size[2]), shape
    _, *parameters = graph_inputs(graph, 0, *((1, p) if depthwise else (p, q)), k, one_hot)
    tensors = torch.randn(batch, p, *extra, graph.num_nodes), *parameters

    def function(x, *parameters, backend):
        groups = p if depthwise else 1
        return receptive_graph_conv(x, graph, *parameters, groups=groups, backend=backend)

    assert_matches_reference(function, ("numba", "cpu", dtype), tensors, needs, layout)
    with torch.no_grad():
        found, exact = (function(*tensors, backend=name) for name in ("numba", "reference"))
    assert_near([found], [exact.double()], torch.float32)


@pytest.mark.usefixtures("_threads")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@given(
    shape=st.tuples(st.integers(0, 3), odd_sizes, st.integers(4, 11), st.integers(4, 11)),
    window=st.tuples(st.integers(1, 4), st.integers(1, 4)),
    stride=st.integers(1, 3),
    flags=st.tuples(*[st.booleans()] * 4),
    layout=layouts,
    seed=seeds,
)
def test_sampled_pooling(dtype, shape, window, stride, flags, layout, seed):
    torch.manual_seed(seed)
    padded, ceil_mode, shared, needs_x = flags
    x = (2 * torch.randn(shape)).round()  # with many ties
    raw = torch.rand(1 if shared else shape[1], window[0] * window[1]) + 0.1

    def function(x, raw, backend):
        geometry = window, stride, [side // 2 * padded for side in window]
        return owa_pool2d(x, raw, *geometry, ceil_mode=ceil_mode, backend=backend)

    assert_matches_reference(function, ("numba", "cpu", dtype), (x, raw), (needs_x, True), layout)


@pytest.mark.parametrize("shape", [(3, 20, 7, 7), (2, 5, 300), (2, 3, 1, 1)])
def test_global_pooling(shape):
    def function(x, raw, backend):
        with patch("sortweave._ops._backends._SMALL_WORK", 1 if backend == "numba" else 10**12):
            return global_owa_pool(x, raw)

    tensors = torch.randn(shape), torch.rand(shape[1], 300)
    assert_matches_reference(function, ("numba", "cpu", torch.float32), tensors)


def test_second_derivatives_of_depthwise_layers_and_of_pooling():
    graph = random_graph(4, 6, 12)
    layer = nn.ReceptiveGraphConv(graph, 3, 3, groups=3, init="uniform", backend="numba").double()

    def function(x, weight, raw):
        y = receptive_graph_conv(x, graph, layer.scheme, weight, groups=3, backend="numba")
        return owa_pool2d(y.unflatten(2, (2, 3)), raw, 2, 1, 1, backend="numba")

    inputs = torch.randn(2, 3, 4).double(), layer.weight, torch.rand(3, 4).double() + 0.1
    assert torch.autograd.gradgradcheck(function, [each.requires_grad_() for each in inputs])


@pytest.mark.parametrize(
    ("sample", "cases"),
    [(sample_owa, OWA_CASES), (sample_graph_conv, GRAPH_CASES)],
    ids=["owa", "graph"],
)
def test_sampled_shapes(kernel, sample, cases):
    @settings(max_examples=150 if kernel[0] == "numba" else 20)  # the interpreter is slow
    @given(st.fixed_dictionaries(cases))
    def check(case):
        sample(kernel, **case)

    check()


@pytest.mark.usefixtures("_threads")
@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
@pytest.mark.parametrize("order", ["sum", "total_variation"])
@pytest.mark.parametrize("shape", [(4, 300, 3), (2, 70, 23, 29), (2, 2100, 2)])
def test_owa_beyond_one_block(shape, order, layout):
    x = torch.randn(shape).round()
    assert_matches_reference(
        lambda x, raw, backend: owa(x, raw, order=order, backend=backend),
        ("numba", "cpu", torch.float32),
        (x, torch.rand(5, shape[1])),
        layout=layout,
    )


@pytest.mark.usefixtures("_threads")
@pytest.mark.parametrize("one_hot", [False, True])
@pytest.mark.parametrize(
    "shape", [(53, 64, 20, 9), (1100, 1, 3, 4), (5, 3, 300, 2), (4, 2, 2, 270)]
)
def test_graph_conv_beyond_one_chunk_and_tile(shape, one_hot):
    graph = random_graph(50, 70, 400)
    tensors = graph_inputs(graph, *shape, one_hot)
    assert_matches_reference(convolution_on(graph), ("numba", "cpu", torch.float32), tensors)


@needs_triton
def test_triton_beyond_one_tile():
    graph = random_graph(6, 7, 30)
    with patch("sortweave._ops.graph_conv._triton._TILE_VALUES", 100):
        kernel = "triton", TRITON_DEVICE, torch.float32
        assert_matches_reference(convolution_on(graph), kernel, graph_inputs(graph, 3, 4, 5, 4))


def test_a_hub_and_isolated_nodes(kernel):
    spokes, hub = torch.arange(1, 271), torch.zeros(270, dtype=torch.long)
    graph = graphs.Graph(torch.stack([spokes, hub + 1]), 273, num_targets=3)
    tensors = graph_inputs(graph, 2, 3, 2, 3)
    assert_matches_reference(convolution_on(graph), kernel, tensors, (False, True, True, True))
    backwards = graphs.Graph(torch.stack([hub + 1, spokes])[:, :40], 3, num_targets=43)
    assert_matches_reference(convolution_on(backwards), kernel, graph_inputs(backwards, 2, 3, 2, 3))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_nan_spreads_as_in_the_reference(kernel):
    graph = graphs.grid((6,))
    tensors = graph_inputs(graph, 3, 2, 3, 3)
    tensors[0][1, 0, 0] = torch.nan
    assert_matches_reference(convolution_on(graph), kernel, tensors)
    x = torch.randn(3, 5, 6).round()
    x[1, 1:3, 2] = torch.nan
    assert_matches_reference(owa, kernel, (x, torch.rand(2, 5)), (True, False))


def test_results_repeat_bit_for_bit(kernel):
    backend, device, dtype = kernel
    graph = random_graph(9, 9, 40)
    model = torch.nn.Sequential(
        nn.ReceptiveGraphConv(graph, 3, 5, init="uniform", backend=backend),
        nn.OWA(5, 2, backend=backend),
    ).to(device, dtype)
    x = torch.randn(6, 3, 9).to(device, dtype).requires_grad_()
    first, second = (
        torch.autograd.grad(model(x).square().sum(), [x, *model.parameters()]) for _ in "12"
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)
