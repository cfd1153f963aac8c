"""Choosing a backend, and living with threads, processes and a cache."""

import ctypes
import errno
import inspect
import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Annotated, Any, NamedTuple
from unittest.mock import patch

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from sortweave import graphs, nn, training
from sortweave._ops import _backends, _openmp
from sortweave._ops._cpu import _jit, _threads
from sortweave.training._devices import using_threads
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
    x, choose = torch.ones(512, 1, 1), partial(_backends.choose, "auto", work=MUCH, tasks=512)
    assert choose(x) == "numba"
    assert choose(x, work=100) == "torch"
    assert choose(x[:, 0]) == "torch"
    with patch("torch.get_num_threads", lambda: 16):
        assert choose(x, tasks=4) == "torch"
    assert choose(x.to("meta")) == "torch"


def test_without_numba_auto_falls_back_and_the_name_says_why(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.setattr(_backends, "_import_failure", _backends._import_failure.__wrapped__)
    assert _backends.choose("auto", torch.ones(512, 1, 1), work=MUCH, tasks=512) == "torch"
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


def run_parts(function, parts):
    """As a kernel, through a C callback."""
    callback = _threads._KERNEL(lambda job, part: function(part))
    kernel = SimpleNamespace(address=lambda bits: ctypes.cast(callback, ctypes.c_void_p).value)
    _threads.run(kernel, (), parts, torch.ones(()))


@pytest.mark.parametrize("openmp", [True, False])
@pytest.mark.parametrize("threads", [1, 2, 3])
def test_each_part_runs_once_on_as_many_threads_as_torch_has(threads, openmp, monkeypatch):
    monkeypatch.setattr(_openmp, "_usable", _openmp._usable and openmp)
    meeting, seen = threading.Barrier(threads), []

    def part(number):
        seen.append((number, threading.get_ident()))
        meeting.wait(timeout=20)

    with using_threads(threads):
        run_parts(part, 6)
    numbers, runners = zip(*seen, strict=True)
    assert (sorted(numbers), len(set(runners))) == (list(range(6)), threads)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads through /proc")
def test_the_kernels_start_no_threads_of_their_own():
    torch.ones(10**6).sum()  # starts torch's team
    seen = []
    before = set(map(int, (task.name for task in Path("/proc/self/task").iterdir())))
    run_parts(lambda _: seen.append(threading.get_native_id()), 4)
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


FORK = """
import os, signal, torch
torch.set_num_threads(2)
{before}
torch.ones(10**6).sum()
if not os.fork():
    signal.alarm(100)
    {child}
    os._exit(0)
torch.ones(10**6).sum()
print(os.wait()[1])
"""
LAYER = "nn.ReceptiveGraphConv(graphs.grid((8, 8)), 8, 8, backend='numba')"


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.parametrize(
    ("before", "child"),
    [
        # Large enough for torch's own operations to want their threads too.
        (
            f"from sortweave import graphs, nn; layer = {LAYER}",
            "layer(torch.ones(512, 8, 64)).square().sum().backward()",
        ),
        ("", "from sortweave import nn; nn.OWA(4, 2, backend='numba')(torch.ones(8, 4, 9))"),
    ],
    ids=["imported before", "imported after"],
)
def test_a_child_runs_a_kernel_after_its_parent_has_used_only_torchs_threads(before, child):
    assert run_python("-c", FORK.format(before=before, child=child)).stdout.split() == ["0"]


def test_a_second_process_loads_the_compiled_kernels():
    both_layers("numba")(torch.ones(2, 4, 64))
    result = run_python(
        "-c",
        "import torch; from sortweave import nn;"
        "nn.OWA(4, 2, backend='numba')(torch.ones(2, 4, 9));"
        "from sortweave._ops.owa._numba_kernels import forward;"
        "print(forward.by_bits[32].cache_hits)",
    )
    assert result.stdout.split() == ["1"]


class Pair(NamedTuple):
    x: _jit.Floats
    step: int


def add_step(jobs: Annotated[Any, Pair], part: int):
    jobs[0].x[0] += jobs[0].step


def cache_hits(function=add_step):
    """Of a kernel that is new to this process, and has run."""
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__annotations__, x = add_step.__annotations__, torch.ones(1)
    _threads.run(kernel := _jit.Compiled(copy, needs_routines=False), Pair(x, 2), 1, x)
    assert x.item() == 3
    return kernel.by_bits[32].cache_hits


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_cache_is_replaced(pattern, kept, tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert [cache_hits(), cache_hits()] == [0, 1]
    (file,) = tmp_path.rglob(pattern)
    os.truncate(file, int(kept * file.stat().st_size))
    assert [cache_hits(), cache_hits()] == [0, 1]


def test_a_kernel_runs_where_it_cannot_be_cached(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    with patch("os.replace", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        assert [cache_hits(), cache_hits()] == [0, 0]
    # With no source file there is nowhere to cache it, as in a read-only installation.
    exec(inspect.getsource(add_step), scope := dict(globals()))
    assert cache_hits(scope["add_step"]) == 0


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
