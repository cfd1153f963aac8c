"""A graph learned from the task, beside a covariance graph of as many edges.

Each model starts with 50 sources a node, trains under `edge_penalty`, and is pruned. The covariance
graphs are trained from the start for as long. FOLDER holds series/los-loop, and SORTWEAVE_DATA
leads to MNIST. Finished runs are kept in runs/pruning.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from _timing import median_ratio, milliseconds

from sortweave import data, estimators, graphs, models, nn
from sortweave._tasks import Loss, Task, classification
from sortweave.training import Recipe, Reporter, Trainer, TrainingTable

RUNS, START, KEPT = Path("runs/pruning"), 50, (25, 10, 5)
# Each is the best of three, tenfold apart, on validation rows.
PENALTIES = {"mnist": 10, "los_loop": 3}
Scores = dict[str, float]


def penalized(loss: Loss, model: Callable[[], torch.nn.Module], factor: float) -> Loss:
    return lambda outputs, y: (
        loss(outputs, y) + factor * model().training * nn.edge_penalty(model())
    )


def mnist(_: Path, seed: int) -> Scores:
    """The test error in percent, after 3 epochs on 10,000 scrambled digits and then 1 more."""
    digits = data.load("mnist", scramble=True)
    splits = {"train": digits.train.rows(slice(10_000))}

    def trained(model: torch.nn.Module, epochs: int, penalty: bool = False) -> torch.nn.Module:
        task = classification(10)
        task = (
            replace(task, loss=penalized(task.loss, lambda: model, PENALTIES["mnist"]))
            if penalty
            else task
        )
        recipe = Recipe(
            training=TrainingTable(
                epochs=epochs, batch_size=64, learning_rate=3e-3, schedule="one_cycle"
            )
        )
        Trainer(model, task, splits, recipe=recipe, seed=seed, device=torch.device("cpu")).fit(
            Reporter(False)
        )
        return model.eval()

    def fresh(k: int) -> torch.nn.Module:
        torch.manual_seed(seed)
        graph = graphs.covariance(splits["train"].x.flatten(2), k=k)
        return models.MNISTNet(
            (1, 28, 28), 10, graph=graph, kernel_size=9, init="uniform", maps=8, hidden=100
        )

    @torch.no_grad()
    def error(model: torch.nn.Module) -> float:
        found = torch.cat([model(x).argmax(1) for x in digits.test.x.split(500)])
        return 100 * (found != digits.test.y).float().mean().item()

    generous, scores = trained(fresh(START), 3, penalty=True), {}
    for k in (START, *KEPT):
        scores[f"{k} pruned"] = error(pruned := nn.prune_edges(generous, k / START))
        scores[f"{k} pruned and tuned"] = error(trained(pruned, 1))
        scores[f"{k} covariance"] = error(trained(trained(fresh(k), 3), 1))
    return scores


class Penalized(estimators.ReceptiveGraphForecaster):
    def _train(self, network: torch.nn.Module, task: Task, splits: Any, **options: Any) -> Any:
        loss = penalized(task.loss, lambda: network, PENALTIES["los_loop"])
        return super()._train(network, replace(task, loss=loss), splits, **options)


def los_loop(folder: Path, seed: int) -> Scores:
    """The MAE an hour ahead, of one network with no blend."""
    series = pd.read_csv(folder / "series/los-loop/los_speed.csv")
    first = int(0.8 * len(series))

    def fitted(kind: Any, k: int) -> Any:
        graph = graphs.covariance(series[:first].to_numpy(), k=k)
        options = {"scheme": "free", "members": 1, "blend": False, "random_state": seed}
        model = kind(graph, horizon=12, neighbors=k, **options)
        return model.fit(series[:first])

    def error(model: Any) -> float:
        history = model._history(model._signals(model._read(series)))
        point, _ = model._forecast(history, origins := history.test_origins(first))
        return float(np.abs(point - history.readings(origins)).mean())

    generous, scores = fitted(Penalized, START), {}
    (network,) = generous.networks_
    for k in (START, *KEPT):
        generous.networks_ = [nn.prune_edges(network, k / START)]
        scores[f"{k} pruned"] = error(generous)
        scores[f"{k} covariance"] = error(fitted(estimators.ReceptiveGraphForecaster, k))
    return scores


def times(nodes: int, channels: tuple[int, int], kernel_size: int, batch: int) -> list[str]:
    """Of one such layer, forward and backward, as a multiple of the unpruned one's."""
    graph = graphs.covariance(torch.randn(100, nodes), k=START)
    layer = nn.ReceptiveGraphConv(graph, *channels, kernel_size, init="uniform")
    x = torch.randn(batch, channels[0], nodes)
    pruned = {str(k): nn.prune_edges(layer, k / START) for k in (START, *KEPT)}
    rounds = milliseconds(
        {k: lambda each=each: each(x).sum().backward() for k, each in pruned.items()}, 21
    )
    return [f"{k}: {median_ratio(each, rounds[str(START)]):.2f}x" for k, each in rounds.items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    RUNS.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", UserWarning)
    for work, shape in [(mnist, (784, (1, 8), 9, 64)), (los_loop, (207, (32, 32), 4, 32))]:
        files = [RUNS / f"{work.__name__}-{seed}.json" for seed in range(options.seeds)]
        for seed, file in enumerate(files):
            if not file.exists():
                file.write_text(json.dumps(work(options.folder, seed)))
        table = pd.DataFrame([json.loads(file.read_text()) for file in files]).agg(["mean", "std"])
        print(
            f"\n{work.__name__}, by sources a node\n{table.T.round(3)}\nTime:",
            *times(*shape),
            flush=True,
        )
