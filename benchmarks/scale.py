"""How time and memory grow with the graph: a ring lattice with a hub joined to every node."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

import torch
from _timing import Step, forward_backward, median_ratio, milliseconds, process_mebibytes

from sortweave import graphs, nn

SIZES = (10_000, 100_000)


def build(nodes: int) -> tuple[nn.ReceptiveGraphConv, float]:
    torch.set_num_threads(2)
    start = time.perf_counter()
    every, hub = torch.arange(nodes), torch.zeros(nodes, dtype=torch.long)
    ring = [torch.stack([(every + step) % nodes, every]) for step in range(-5, 6)]
    edges = torch.cat([*ring, torch.stack([hub, every]), torch.stack([every, hub])], dim=1)
    layer = nn.ReceptiveGraphConv(graphs.Graph(edges, nodes), 32, 32, 9, init="uniform")
    return layer, time.perf_counter() - start


def step_of(layer: nn.ReceptiveGraphConv) -> Step:
    return forward_backward(layer, torch.randn(8, 32, layer.graph.num_nodes, requires_grad=True))


def whole_process_peak(nodes: int) -> float:
    step = step_of(build(nodes)[0])
    for _ in range(3):
        step()
    return process_mebibytes("VmHWM")


def main() -> None:
    built = [build(nodes) for nodes in SIZES]
    times = milliseconds({str(layer.graph): step_of(layer) for layer, _ in built}, rounds=11)
    print("| Nodes | Edges | Building, s | Forward + backward, ms | Process peak, MiB |")
    print("|--:|--:|--:|--:|--:|")
    for (layer, seconds), rounds in zip(built, times.values(), strict=True):
        graph = layer.graph
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            peak = fresh.submit(whole_process_peak, graph.num_nodes).result()
        print(
            f"| {graph.num_nodes:,} | {graph.num_edges:,} | {seconds:.2f} "
            f"| {median(rounds):.0f} | {peak:.0f} |"
        )
    small, large = times.values()
    print(f"\nTen times the nodes take {median_ratio(large, small):.1f} times as long.")


if __name__ == "__main__":
    main()
