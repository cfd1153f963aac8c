"""How well `graphs.infer` recovers shuffled images, and how it and `graphs.coarsen` grow."""

import time

import numpy as np
from scipy.ndimage import gaussian_filter

from sortweave import data, graphs

SIDES, SAMPLES = (16, 32, 64), 5_000


def edges(graph: graphs.Graph) -> set[tuple[int, int]]:
    return {(a, b) for a, b in graph.edge_index.T.tolist() if a != b}


def recovery() -> None:
    """On the training images that are on this machine. Constant pixels have no edges to find."""
    print("| Images | Precision | Recall | `infer` and `coarsen`, s |\n|---|--:|--:|--:|")
    for name in ("cifar10", "mnist", "fashion-mnist", "digits"):
        try:
            images = data.load(name, download=False).train.x
        except ValueError:
            continue
        order = np.random.default_rng(0).permutation(images[0, 0].numel())
        signals = images.flatten(2).numpy().take(order, 2)
        start = time.perf_counter()
        graphs.coarsen(graph := graphs.infer(signals), 3)
        seconds, varying = time.perf_counter() - start, np.ptp(signals, axis=0).any(0)
        grid = graphs.Graph(order.argsort()[graphs.grid(images.shape[2:]).edge_index], len(order))
        found, truth = edges(graph), {pair for pair in edges(grid) if varying[list(pair)].all()}
        right = len(found & truth)
        print(f"| {name} | {right / len(found):.3f} | {right / len(truth):.3f} | {seconds:.1f} |")


def growth() -> None:
    """On smooth noise over a square grid."""
    random = np.random.default_rng(0)
    print("| Nodes | `infer`, s | Exact | `coarsen`, s | Without positions, s |")
    print("|--:|--:|---|--:|--:|")
    for side in SIDES:
        noise = random.standard_normal((SAMPLES, 1, side, side), dtype=np.float32)
        order = random.permutation(side**2)
        signals = gaussian_filter(noise, (0, 0, 1, 1)).reshape(SAMPLES, 1, -1).take(order, 2)
        truth = graphs.Graph(order.argsort()[graphs.grid((side, side)).edge_index], side**2)
        times = [time.perf_counter()]
        graph = graphs.infer(signals)
        for each in (graph, truth):
            times.append(time.perf_counter())
            graphs.coarsen(each, 3)
        inferring, placed, unplaced = np.diff([*times, time.perf_counter()])
        print(
            f"| {side**2:,} | {inferring:.1f} | "
            f"{'yes' if graph == truth else 'no'} | {placed:.2f} | {unplaced:.1f} |"
        )


if __name__ == "__main__":
    recovery()
    print()
    growth()
