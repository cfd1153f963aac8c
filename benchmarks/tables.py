"""Time the reading of a table of 200 columns beside pandas, and see how its cost grows."""

import multiprocessing
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from _timing import median_ratio, milliseconds, peak_mebibytes

from sortweave._io._open import open_table
from sortweave._io._options import Options
from sortweave._tables import SampleOptions, read_sample_table


def write(path: Path, rows: int) -> None:
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(20_000, 200)).round(4)).add_prefix("s")
    frame["label"] = generator.choice(["left", "right"], len(frame))
    frame.loc[::1000, ["s0", "label"]] = None  # gaps at the ends of rows cost an extra check
    header, _, body = frame.to_csv(index=False).partition("\n")
    path.write_text(f"{header}\n{body * (rows // len(frame))}")


def measure(path: Path) -> str:
    steps = {
        "pandas": lambda: pd.read_csv(path),
        "reading": lambda: open_table(path, Options(), ["label"]).whole(["label"]),
        "samples": lambda: read_sample_table(path, SampleOptions(["label"])),
    }
    times = milliseconds(steps, rounds=5)
    return " | ".join(
        f"{median(times[name]) / 1e3:.2f} s, {median_ratio(times[name], times['pandas']):.2f}x, "
        f"{peak_mebibytes(step):.0f} MiB"
        for name, step in steps.items()
    )


if __name__ == "__main__":
    print("| Rows | `read_csv` | Our reader | And on to samples |\n|--:|--:|--:|--:|")
    for rows in (20_000, 200_000):
        with tempfile.TemporaryDirectory() as folder, multiprocessing.Pool(1) as fresh_heap:
            write(Path(folder, "table.csv"), rows)
            print(f"| {rows:,} | {fresh_heap.apply(measure, [Path(folder, 'table.csv')])} |")
