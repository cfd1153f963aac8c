"""Choosing a backend, and living with threads, processes and a cache."""

import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from sortweave import graphs, nn, training
from sortweave._ops import _backends
from sortweave._ops._cpu import _jit, _threads
from tests.helpers import needs_triton, run_python, with_gradients

MUCH = 10**9


def both_layers(backend, channels=4):
    torch.manual_seed(0)
    return torch.nn.Sequential(
        nn.ReceptiveGraphConv(
            graphs.grid((8, 8)), channels, channels, init="uniform", backend=backend
        ),
        nn.OWA(channels, 16, backend=backend),
    )


class Data(torch.utils.data.Dataset):
    def __init__(self):
        self.model, self.x = both_layers("numba"), torch.randn(6, 4, 64)

    def __len__(self):
        return 2

    def __getitem__(self, _):
        return self.model(self.x).detach()


def test_auto_takes_numba_for_large_work_on_the_cpu_and_never_triton():
    x = torch.ones(512, 1, 1)
    assert _backends.choose("auto", x, work=MUCH) == "numba"
    assert _backends.choose("auto", x, work=100) == "torch"
    assert _backends.choose("auto", x[:, 0], work=MUCH) == "torch"
    with patch("torch.get_num_threads", lambda: 16):
        assert _backends.choose("auto", x[:4], work=MUCH) == "torch"
    assert _backends.choose("auto", x.to("meta"), work=MUCH) == "torch"


def test_without_numba_auto_falls_back_and_the_name_says_why(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.setattr(_backends, "_import_failure", _backends._import_failure.__wrapped__)
    assert _backends.choose("auto", torch.ones(512, 1, 1), work=MUCH) == "torch"
    with pytest.raises(ValueError, match="backend='numba' needs the numba package"):
        both_layers("numba")(torch.ones(1, 4, 64))


def test_triton_says_why_it_cannot_run(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    with pytest.raises(ValueError, match="float16; found float64"):
        both_layers("triton").double()(torch.ones(1, 4, 64).double())
    monkeypatch.delenv("TRITON_INTERPRET")
    with pytest.raises(ValueError, match="on the cuda device; found cpu"):
        both_layers("triton")(torch.ones(1, 4, 64))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_tracers_and_transforms_get_plain_operations(monkeypatch):
    monkeypatch.setattr(_backends, "_SMALL_WORK", 0)
    model, x = both_layers("auto"), torch.randn(3, 4, 64, requires_grad=True)
    (expected,) = torch.autograd.grad(model(x).square().sum(), x)
    assert_close(torch.func.grad(lambda x: model(x).square().sum())(x), expected)
    assert_close(torch.vmap(model)(x[:, None])[:, 0], model(x))
    assert_close(torch.jit.trace(model, torch.randn_like(x))(x), model(x))
    assert_close(make_fx(model)(torch.randn_like(x))(x), model(x))
    assert_close(torch.compile(model, backend="aot_eager")(x), model(x))
    assert not torch.autograd.grad(model(x).sgn().sum(), x)[0].any()  # a zero with no memory
    y = model(x)
    (batched,) = torch.autograd.grad(y, x, torch.stack([2 * y, 4 * y]), is_grads_batched=True)
    assert_close(batched, torch.stack([expected, 2 * expected]))
    assert_close(torch.vmap(both_layers("numba"))(x[:, None])[:, 0], y)


@pytest.mark.parametrize(
    "first_call",
    [
        lambda model, x: torch.func.grad(lambda x: model(x).sum())(x),
        lambda model, x: make_fx(model, tracing_mode="fake", _allow_non_fake_inputs=True)(x),
        lambda model, x: torch.export.export(model, (x,)),
    ],
    ids=["grad", "fake tensors", "export"],
)
def test_a_first_call_under_a_tracer_leaves_nothing_of_it_in_the_graph(first_call, monkeypatch):
    monkeypatch.setattr(_backends, "_SMALL_WORK", 0)
    model, x = both_layers("auto"), torch.randn(3, 4, 64)
    first_call(model, x)
    assert_close(model(x), both_layers("reference")(x))


@pytest.mark.parametrize("openmp", [True, False])
@pytest.mark.parametrize("threads", [1, 2, 3])
def test_work_runs_on_as_many_threads_as_torch_has(threads, openmp, monkeypatch):
    if not openmp:
        monkeypatch.setattr(_threads, "_openmp_parallel", lambda: None)
    meeting, seen, before = threading.Barrier(threads), set(), torch.get_num_threads()

    def kernel(first, end):
        seen.add(threading.get_ident())
        meeting.wait(timeout=20)

    torch.set_num_threads(threads)
    try:
        _threads.run_each(kernel, _threads.split_batch(10))
        assert len(seen) == threads
        with pytest.raises(ZeroDivisionError):
            _threads.run_each(lambda number: 1 / number, [(1,), (0,), (2,)])
    finally:
        torch.set_num_threads(before)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads through /proc")
def test_the_kernels_start_no_threads_of_their_own():
    torch.ones(10**6).sum()  # starts torch's team
    seen = []
    before = set(map(int, (task.name for task in Path("/proc/self/task").iterdir())))
    _threads.run_each(lambda: seen.append(threading.get_native_id()), [()] * 4)
    assert len(seen) == 4
    assert set(seen) <= before


def test_calls_from_several_python_threads_do_not_mix():
    model = both_layers("numba")
    inputs = [torch.randn(5, 4, 64, requires_grad=True) for _ in range(12)]

    def run(x):
        return with_gradients(model(x), x, *model.parameters())

    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(run, inputs)), list(map(run, inputs)))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_worker_processes_can_use_the_kernels_after_their_parent_has(start):
    data = Data()
    expected = data[0]
    loader = torch.utils.data.DataLoader(
        data, None, num_workers=1, multiprocessing_context=start, timeout=120
    )
    assert_close(list(loader), [expected, expected])


def test_a_second_process_loads_the_compiled_kernels():
    both_layers("numba")(torch.ones(2, 4, 64))
    result = run_python(
        "-c",
        "import torch; from sortweave import nn;"
        "nn.OWA(4, 2, backend='numba')(torch.ones(2, 4, 9));"
        "from sortweave._ops.owa._numba_kernels import forward;"
        "print(len(forward.stats.cache_hits), len(forward.stats.cache_misses))",
    )
    assert result.stdout.split() == ["1", "0"]


def test_a_kernel_runs_where_it_cannot_be_cached():
    # With no source file there is nowhere to cache it, as in a read-only installation.
    assert _jit.kernel(eval("lambda n: n + 1"))(1) == 2


@needs_triton
def test_the_triton_kernels_compile_for_sm_90_with_64_bit_offsets_and_no_atomics(tmp_path):
    environment = {**os.environ, "TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    result = run_python(Path(__file__).with_name("compile_triton.py"), env=environment)
    assert result.returncode == 0, result.stderr
    kernels = json.loads(result.stdout)
    assert len(kernels) == 25
    for kernel in kernels:
        assert kernel["binary"] > 0
        assert (kernel["sm_90"], kernel["atomics"], kernel["offsets"]) == (True, [], ["i64"]), (
            kernel
        )
        assert kernel["shared_memory"] <= 48 * 1024, kernel


@pytest.mark.parametrize("name", ["digits-graph", "digits-owa"])
def test_training_through_the_kernels_follows_training_without_them(name, monkeypatch):
    def losses(small_work):
        monkeypatch.setattr(_backends, "_SMALL_WORK", small_work)
        overrides = {"training.epochs": 3, "training.frozen_epochs": 0, "data.train_limit": 320}
        overrides |= {"training.learning_rate": 5e-4}
        return [e["loss"] for e in training.fit(name, overrides=overrides, device="cpu").history]

    with_kernels = losses(0)
    assert with_kernels[-1] < 0.8 * with_kernels[0]
    assert with_kernels == pytest.approx(losses(MUCH), rel=0.05)
