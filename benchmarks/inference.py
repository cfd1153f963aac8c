"""How `graphs.infer` and `graphs.coarsen` grow, on smooth noise over a shuffled square grid."""

import time

import numpy as np
from scipy.ndimage import gaussian_filter

from sortweave import graphs

# The side of the grid, samples, and channels.
SIZES = [
    (16, 5_000, 1),
    (32, 5_000, 1),
    (64, 5_000, 1),
    (96, 5_000, 1),
    (32, 50_000, 1),
    (32, 50_000, 3),
]


def main() -> None:
    random = np.random.default_rng(0)
    print(
        "| Nodes | Samples x channels | `infer`, s | Exact | `coarsen`, s | Without positions, s |"
    )
    print("|--:|--:|--:|---|--:|--:|")
    for side, samples, channels in SIZES:
        noise = random.standard_normal((samples, channels, side, side), dtype=np.float32)
        order = random.permutation(side**2)
        signals = gaussian_filter(noise, (0, 0, 1, 1)).reshape(samples, channels, -1).take(order, 2)
        truth = graphs.Graph(order.argsort()[graphs.grid((side, side)).edge_index], side**2)
        times = [time.perf_counter()]
        graph = graphs.infer(signals)
        for each in (graph, truth):
            times.append(time.perf_counter())
            graphs.coarsen(each, 3)
        inferring, placed, unplaced = np.diff([*times, time.perf_counter()])
        print(
            f"| {side**2:,} | {samples:,} x {channels} | {inferring:.1f} | "
            f"{'yes' if graph == truth else 'no'} | {placed:.2f} | {unplaced:.1f} |"
        )


if __name__ == "__main__":
    main()
