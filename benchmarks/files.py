"""How reading grows with a file's rows, columns and edges, and how soon too much is refused."""

import gzip
import multiprocessing
import resource
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from _timing import peak_mebibytes

from sortweave import graphs
from sortweave._io import Options, open_table
from sortweave._tables import signal_columns

MEMORY_CAP = 6 * 10**9


def read_table(path: Path) -> None:
    table = open_table(path, Options()).whole()
    table.numbers(signal_columns(table, []))


def table(rows: int, columns: int) -> bytes:
    values = np.random.default_rng(0).normal(size=(min(rows, 1_000), columns)).round(3)
    lines = [",".join(map(str, row)) + "\n" for row in values.tolist()]
    header = ",".join(f"s{number}" for number in range(columns))
    return f"{header}\n{''.join(lines) * (rows // len(values))}".encode()


def edges(count: int) -> bytes:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(count // 10, size=(count, 2)), columns=["from", "to"])
    return frame.assign(weight=random.random(count).round(6)).to_csv(index=False).encode()


def packed(line: bytes, size: int) -> bytes:
    return gzip.compress(line * (10**7 // len(line))) * (size // 10**7)


FILES: dict[str, tuple[Callable[[Path], object], Callable[[], bytes]]] = {
    "20,000 rows of 200": (read_table, lambda: table(20_000, 200)),
    "200,000 rows of 200": (read_table, lambda: table(200_000, 200)),
    "6 rows of 5,000": (read_table, lambda: table(6, 5_000)),
    "6 rows of 50,000": (read_table, lambda: table(6, 50_000)),
    "900,000 weighted edges": (graphs.read, lambda: edges(900_000)),
    "9,000,000 weighted edges": (graphs.read, lambda: edges(9_000_000)),
    "1,000,001 columns": (read_table, lambda: table(2, 1_000_001)),
    "A `.gz` of 50,000,000 edges": (graphs.read, lambda: packed(b"1,2\n", 2 * 10**8)),
    "A `.gz` of one line of 1 GB": (read_table, lambda: packed(b"1", 10**9)),
    "A `.gz` of 10 GB of rows": (read_table, lambda: packed(b"1,2\n", 10**10)),
}


def measure(name: str, path: Path) -> str:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    warnings.simplefilter("ignore")
    import sortweave.graphs._files  # noqa: F401, so that its import is not timed

    outcome = []

    def read() -> None:
        try:
            FILES[name][0](path)
        except ValueError:
            outcome.append(" (refused)")

    start = time.perf_counter()
    peak = peak_mebibytes(read)
    seconds = time.perf_counter() - start
    if "weighted" in name:
        start = time.perf_counter()
        pd.read_csv(path)
        outcome.append(f", {seconds / (time.perf_counter() - start):.1f}x `read_csv`")
    return f"{seconds:.2f} s{''.join(outcome[:1])} | {peak:,.0f} MiB"


if __name__ == "__main__":
    print("| File | Size | Time | Memory |\n|---|--:|--:|--:|")
    for name, (_, content) in FILES.items():
        with tempfile.TemporaryDirectory() as folder:
            size = (path := Path(folder, "file")).write_bytes(content())
            with multiprocessing.get_context("spawn").Pool(1) as fresh_heap:
                found = fresh_heap.apply(measure, [name, path])
        print(f"| {name} | {size / 2**20:,.1f} MiB | {found} |", flush=True)
