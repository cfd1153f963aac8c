"""Time PyTorch Geometric's layers before and after `geometric.convert`, with a new graph at each
call. On a GPU: --device cuda"""

import argparse
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle
from statistics import median

import torch
from _timing import Step, median_ratio, milliseconds, peak_mebibytes
from torch import Tensor
from torch.nn import Linear, ReLU, Sequential
from torch_geometric.nn import FeaStConv, GMMConv, NNConv, RGCNConv

from sortweave import geometric
from sortweave.training._devices import hardware

GRAPHS = 4  # that a step takes in turn


@dataclass
class Case:
    name: str
    layer: Callable[[int, int], torch.nn.Module]  # from the input and output channels
    edge_data: Callable[[int], list[Tensor]]  # from the number of edges
    nodes: int = 4_800
    edges: int = 38_400
    channels: tuple[int, int] = (64, 64)
    nodes_a_graph: int | None = None  # in a batch of graphs; otherwise there is one
    target: float | None = None
    target_over_compiled: float | None = None

    def batch(self) -> tuple[Tensor, ...]:
        size = self.nodes_a_graph or self.nodes
        firsts = torch.arange(self.edges) * (self.nodes // size) // self.edges * size
        edge_index = firsts + torch.randint(size, (2, self.edges))
        x = torch.randn(self.nodes, self.channels[0], requires_grad=True)
        return x, edge_index, *self.edge_data(self.edges)


def nn_conv(hidden: int) -> Case:
    def layer(p: int, q: int) -> NNConv:
        return NNConv(p, q, Sequential(Linear(3, hidden), ReLU(), Linear(hidden, p * q)), "mean")

    return Case(f"`NNConv`, {hidden} hidden units", layer, lambda edges: [torch.rand(edges, 3)])


def gmm_conv(kernels: int) -> Case:
    return Case(
        f"`GMMConv`, {kernels} kernels",
        lambda p, q: GMMConv(p, q, 3, kernels),
        lambda edges: [torch.rand(edges, 3)],
    )


def feast_conv(heads: int) -> Case:
    return Case(f"`FeaStConv`, {heads} heads", lambda p, q: FeaStConv(p, q, heads), lambda _: [])


def rgcn_conv(relations: int, **options: int) -> Case:
    parts = "".join(f", {count} {name.removeprefix('num_')}" for name, count in options.items())
    return Case(
        f"`RGCNConv`, {relations} relations{parts}",
        lambda p, q: RGCNConv(p, q, relations, **options),
        lambda edges: [torch.randint(relations, (edges,))],
    )


def usual_cases() -> Iterator[Case]:
    yield replace(nn_conv(25), target=25, target_over_compiled=20)
    molecules = {"nodes": 128 * 18, "edges": 128 * 18 * 2, "nodes_a_graph": 18}
    yield replace(nn_conv(25), name="`NNConv` on molecules", target=5, **molecules)
    yield replace(gmm_conv(9), target=10, target_over_compiled=1.3)
    yield replace(feast_conv(9), target=12)
    yield replace(rgcn_conv(46, num_bases=8), target=4)


def awkward_cases() -> Iterator[Case]:
    """Where there is least to gain. A converted layer should still be no slower."""
    kinds = nn_conv(25), gmm_conv(9), feast_conv(9), rgcn_conv(46, num_bases=8)
    shapes = [
        (18, 36, (16, 16)),
        (30, 60, (256, 256)),
        (100, 400, (32, 32)),
        (500, 2_000, (32, 32)),
        (4_800, 480, (64, 64)),
        (4_800, 38_400, (1, 32)),
        (4_800, 38_400, (32, 1)),
        (2_000, 16_000, (4, 4)),
        (2_708, 10_000, (512, 16)),
        (500, 1_000, (256, 256)),
    ]
    for nodes, edges, (p, q) in shapes:
        for case in kinds:
            name = f"{case.name}; {nodes:,} nodes, {edges:,} edges, {p:,} to {q}"
            yield replace(case, name=name, nodes=nodes, edges=edges, channels=(p, q))
    yield replace(nn_conv(128), name="`NNConv`, 128 hidden units; 2,400 edges", edges=2_400)
    yield from (gmm_conv(1), feast_conv(1), rgcn_conv(1), rgcn_conv(3), rgcn_conv(46))
    yield from (rgcn_conv(3, num_bases=30), rgcn_conv(3, num_blocks=4), rgcn_conv(46, num_blocks=4))


def training_step(layer: torch.nn.Module, batches: list[tuple[Tensor, ...]], q: int) -> Step:
    turns, parameters = cycle(batches), list(layer.parameters())
    grad = torch.randn(len(batches[0][0]), q)

    def step() -> object:
        x, edge_index, *rest = next(turns)
        y = layer(x, edge_index.clone(), *rest)  # or its tables would be remembered
        return torch.autograd.grad(y, [x, *parameters], grad)

    return step


def disagreement(original: torch.nn.Module, ours: torch.nn.Module, batch: tuple) -> float:
    """The largest error of the output or of a gradient, relative to its norm."""

    def results(layer: torch.nn.Module) -> list[Tensor]:
        y = layer(*batch)
        return [y, *torch.autograd.grad(y.square().sum(), [batch[0], *layer.parameters()])]

    pairs = zip(results(ours), results(original), strict=True)
    return max(((a - b).norm() / b.norm().clamp(min=1)).item() for a, b in pairs)


def speed_up(times: dict[str, list[float]], baseline: str, target: float | None) -> str:
    ratio = median_ratio(times[baseline], times["ours"])
    aim = "" if target is None else f" ({'missed: ' * (ratio < target)}{target:g}x)"
    return f"{ratio:.{1 if ratio > 2 else 2}f}x{aim}"


def rounded(ms: float) -> str:
    return f"{ms:,.0f}" if ms >= 100 else f"{ms:.3g}"


def print_row(case: Case, rounds: int, compiled: bool) -> None:
    torch.manual_seed(0)
    layers = {"PyG": case.layer(*case.channels)}
    layers["ours"] = geometric.convert(copy.deepcopy(layers["PyG"]))
    if compiled:
        torch.compiler.reset()
        layers["compiled"] = torch.compile(copy.deepcopy(layers["PyG"]))
    batches = [case.batch() for _ in range(GRAPHS)]
    error = disagreement(layers["PyG"], layers["ours"], batches[0])
    steps = {name: training_step(each, batches, case.channels[1]) for name, each in layers.items()}
    times = milliseconds(steps, rounds)
    cells = [case.name]
    for name in ("PyG", "compiled", "ours"):
        measured = name in steps
        cells.append(rounded(median(times[name])) if measured else "")
        cells.append(f"{peak_mebibytes(steps[name]):.0f}" if measured else "")
    cells.append(speed_up(times, "PyG", case.target))
    cells.append(speed_up(times, "compiled", case.target_over_compiled) if compiled else "")
    print(f"| {' | '.join(cells)} | {error:.0e} |", flush=True)


def print_growth(rounds: int) -> None:
    """Ours alone, since the original would need more than 10 GiB."""
    small = nn_conv(25)
    cases = {
        "small": small,
        "edges": replace(small, edges=10 * small.edges),
        "edges and nodes": replace(small, edges=10 * small.edges, nodes=10 * small.nodes),
    }
    layer = geometric.convert(small.layer(*small.channels))
    steps = {name: training_step(layer, [case.batch()], 64) for name, case in cases.items()}
    times = milliseconds(steps, rounds)
    memory = {name: peak_mebibytes(step) for name, step in steps.items()}
    print()
    for name in list(cases)[1:]:
        print(
            f"With ten times the {name}, a converted `NNConv` takes "
            f"{median_ratio(times[name], times['small']):.1f} times as long, and "
            f"{memory[name] / memory['small']:.1f} times the memory."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--only", default="", help="the rows whose name contains this text")
    parser.add_argument("--no-compile", action="store_true", help="leave out compiled PyG")
    parser.add_argument("--awkward", action="store_true", help="time shapes with little to gain")
    parser.add_argument("--scale", type=int, default=1, help="multiply the nodes and the edges")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    if options.device != "cpu":  # a default device slows every call a little
        torch.set_default_device(options.device)
    print(
        f"torch {torch.__version__}, {hardware(torch.device(options.device))}, {options.threads} "
        f"threads, float32, forward + backward, medians of {options.rounds} interleaved rounds\n\n"
        "| Layer | PyG ms | MiB | Compiled ms | MiB | Ours ms | MiB | Times as fast (target) "
        "| Over compiled | Largest error |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|"
    )
    for case in awkward_cases() if options.awkward else usual_cases():
        if options.only in case.name:
            case.nodes, case.edges = options.scale * case.nodes, options.scale * case.edges
            print_row(case, options.rounds, not (options.no_compile or options.awkward))
    if not (options.only or options.awkward):
        print_growth(options.rounds)


if __name__ == "__main__":
    main()
