"""What the first call of each layer costs in a new process: compiling, then from the disk cache."""

import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch

from sortweave import graphs, nn


def first_call(name: str) -> float:
    if name == "OWA":
        layer = nn.OWA(8, 4, backend="numba")
    elif name == "OWAPool2d":
        layer = nn.OWAPool2d(2, backend="numba")
    else:
        layer = nn.ReceptiveGraphConv(graphs.grid((16,)), 8, 8, backend="numba")
    start = time.perf_counter()
    layer(torch.randn(4, 8, 16, requires_grad=True)).sum().backward()
    return time.perf_counter() - start


def main() -> None:
    print("| Layer | Compiling, s | From the cache, s |\n|---|--:|--:|")
    for name in ("OWA", "OWAPool2d", "ReceptiveGraphConv"):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["NUMBA_CACHE_DIR"] = cache
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
                cold, warm = fresh.map(first_call, [name, name])
        print(f"| `{name}` | {cold:.1f} | {warm:.1f} |")


if __name__ == "__main__":
    main()
