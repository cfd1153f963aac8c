import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from typer.testing import CliRunner

from sortweave import graphs
from sortweave._cli import app

FIXTURES = Path(__file__).parent / "fixtures"
TRITON_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")

LAYOUTS = {
    "contiguous": lambda x: x,
    "channels_last": lambda x: x.movedim(1, -1).contiguous().movedim(-1, 1),
    "strided": lambda x: x.repeat_interleave(2, -1)[..., ::2],
    "expanded": lambda x: x[:1].expand_as(x),
}


def random_graph(sources, targets, edges):
    edge_index = torch.stack([torch.randint(sources, (edges,)), torch.randint(targets, (edges,))])
    return graphs.Graph(edge_index, sources, num_targets=targets)


def sources_by_target(graph):
    found = [[] for _ in range(graph.num_targets)]
    for source, target in graph.edge_index.T.tolist():
        found[target].append(source)
    return found


def with_gradients(y, *inputs):
    """An output, and its gradients for a cotangent that depends on its shape alone."""
    noise = torch.randn(y.numel(), generator=torch.Generator().manual_seed(1))
    return y, *torch.autograd.grad(y, inputs, noise.view(y.shape).to(y), materialize_grads=True)


def assert_near(found, exact, dtype):
    """Each tensor is within a few roundings of `dtype`, relative to its largest value."""
    tolerance = {
        torch.float64: 1e-12,
        torch.float32: 1e-5,
        torch.float16: 4e-3,
        torch.bfloat16: 3e-2,
    }
    for one, other in zip(found, exact, strict=True):
        scale = max(1, other.nan_to_num().abs().max().item()) if other.numel() else 1
        assert one.dtype == dtype
        assert_close(
            one.cpu().double(), other, atol=tolerance[dtype] * scale, rtol=0, equal_nan=True
        )


def assert_same_weights(one, other):
    assert_close(dict(one.state_dict()), dict(other.state_dict()), rtol=0, atol=0)


def command(line, code=0):
    run = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert run.exit_code == code, run.stderr
    return run


def run_python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


class LargestTensor(TorchDispatchMode):
    """Records the size of the largest storage that any operation returns."""

    bytes = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for leaf in tree_leaves(result):
            if isinstance(leaf, torch.Tensor):
                self.bytes = max(self.bytes, leaf.untyped_storage().nbytes())
        return result


def shared_file(name):
    """Real tables and graphs, which are kept beside the checkout and not in it."""
    path = Path(__file__).parents[2] / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs the real file ../shared/data/{name}")
    return path
