"""An autoencoder for fields on a mesh, beside PCA and a dense autoencoder.

FILE is an NPZ with the fields `u` as (fields, vertices), `positions`, `triangles`, `train_index`
and `test_index`, such as the advection problem of Morrison, Pichi and Hesthaven (2024).
"""

import argparse
from collections.abc import Callable, Mapping

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch.nn import ELU, Flatten, Linear, Sequential, Unflatten

from sortweave import graphs, nn

LATENT = 3


def on_mesh(mesh: graphs.Graph, maps: int = 8) -> torch.nn.Module:
    """Strided graph layers down, and the reversed graphs up."""
    levels = graphs.coarsen(mesh, 3)
    widths, coarsest = [1, maps, maps, maps], levels[-1].graph.num_nodes
    down, up = Sequential(Unflatten(1, (1, -1))), Sequential(Flatten())
    for level, outer, inner in zip(levels, widths, widths[1:], strict=False):
        down.extend([nn.ReceptiveGraphConv(level.strided, outer, inner, 4, init="aligned"), ELU()])
        back = nn.ReceptiveGraphConv(level.strided.reverse(), inner, outer, 4, init="aligned")
        up = Sequential(ELU(), back, *up)
    middle = dense(maps * coarsest, 32)
    return Sequential(down, Flatten(), middle, Unflatten(1, (maps, coarsest)), up)


def dense(size: int, width: int) -> torch.nn.Module:
    encoder = Linear(size, width), ELU(), Linear(width, LATENT)
    return Sequential(
        *encoder, Linear(LATENT, width), ELU(), Linear(width, width), ELU(), Linear(width, size)
    )


def reconstruction(
    model: torch.nn.Module, train: np.ndarray, test: np.ndarray, steps: int
) -> np.ndarray:
    mean, scale = train.mean(0), (train - train.mean(0)).std()
    x, x_test = (torch.tensor((each - mean) / scale).float() for each in (train, test))
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, steps)
    for _ in range(steps):
        batch = x[torch.randperm(len(x))[:10]]
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(batch), batch).backward()
        optimizer.step()
        schedule.step()
    return model(x_test).detach().numpy() * scale + mean


def errors(data: Mapping[str, np.ndarray], seed: int, steps: int) -> dict[str, float]:
    """Each test field's error as a fraction of its norm, in the mean."""
    train, test = data["u"][data["train_index"]], data["u"][data["test_index"]]
    mesh, pca = graphs.mesh(data["triangles"], data["positions"]), PCA(LATENT).fit(train)
    found = {"PCA": pca.inverse_transform(pca.transform(test))}
    makers: dict[str, Callable[[], torch.nn.Module]] = {
        "On the mesh": lambda: on_mesh(mesh),
        "Dense": lambda: dense(mesh.num_nodes, 64),
    }
    for name, make in makers.items():
        torch.manual_seed(seed)
        model = make()
        weights = sum(each.numel() for each in model.parameters())
        found[f"{name}, {weights:,} weights"] = reconstruction(model, train, test, steps)
    norms = np.linalg.norm(test, axis=1)
    return {k: float((np.linalg.norm(u - test, axis=1) / norms).mean()) for k, u in found.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    data = np.load(parser.parse_args().file)
    runs = [errors(data, seed, steps=1_500) for seed in range(3)]
    for name in runs[0]:
        found = [100 * run[name] for run in runs]
        print(f"{name}: {np.mean(found):.1f}% ± {np.std(found, ddof=1):.1f}")
