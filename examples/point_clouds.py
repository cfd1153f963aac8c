"""A PyTorch Geometric network on MNIST's digits as point clouds, before and after `convert`.

Both copies start from the same weights and train for one epoch on the same batches. They take
turns, so that a change in the machine's load falls on both. MNIST is downloaded if it is missing.
"""

import argparse
import copy
import time
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import Linear, ReLU, Sequential
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import NNConv, global_max_pool

from sortweave import data, geometric

POINTS, NEIGHBORS, BATCH = 32, 6, 64


def cloud(image: Tensor, label: Tensor) -> Data:
    """Pixels drawn by their brightness. Each reads its nearest, and an edge knows its step."""
    side = image.shape[-1]
    pixels = torch.multinomial(image.flatten(), POINTS)
    pos = torch.stack([pixels % side, pixels // side], 1) * 4 / side - 2
    sources = torch.cdist(pos, pos).argsort(stable=True)[:, 1 : NEIGHBORS + 1].flatten()
    targets = torch.arange(POINTS).repeat_interleave(NEIGHBORS)
    steps = 2 * (pos[sources] - pos[targets])
    return Data(pos, torch.stack([sources, targets]), steps, label)


def nn_conv(inputs: int, outputs: int) -> NNConv:
    edge_network = Sequential(Linear(2, 25), ReLU(), Linear(25, inputs * outputs))
    return NNConv(inputs, outputs, edge_network, aggr="mean")


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convs = torch.nn.ModuleList([nn_conv(2, 32), nn_conv(32, 64)])
        self.head = Sequential(Linear(64, 128), ReLU(), Linear(128, 10))

    def forward(self, batch: Batch) -> Tensor:
        x = batch.x
        for conv in self.convs:
            x = conv(x, batch.edge_index, batch.edge_attr).relu()
        return self.head(global_max_pool(x, batch.batch))


def epoch(model: Network, clouds: list[Data]) -> Iterator[tuple[float, float]]:
    """Each step's loss, and its seconds with the loading of its batch."""
    loader = DataLoader(clouds, BATCH, shuffle=True, generator=torch.Generator().manual_seed(0))
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, len(loader))
    start = time.perf_counter()
    for batch in loader:
        loss = torch.nn.functional.cross_entropy(model(batch), batch.y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        yield loss.item(), time.perf_counter() - start
        start = time.perf_counter()


def train_in_turn(models: list[Network], clouds: list[Data]) -> tuple[Tensor, Tensor]:
    """The losses and the seconds, each as (steps, models)."""
    steps = zip(*(epoch(model, clouds) for model in models), strict=True)
    return torch.tensor(list(steps)).unbind(2)


@torch.no_grad()
def accuracy(model: Network, clouds: list[Data]) -> float:
    batches = DataLoader(clouds, BATCH)
    return sum(int((model(batch).argmax(1) == batch.y).sum()) for batch in batches) / len(clouds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--digits", type=int, help="train on so many, and not on all 60,000")
    torch.manual_seed(0)
    mnist = data.load("mnist", train_limit=parser.parse_args().digits)
    train, test = (list(map(cloud, split.x, split.y)) for split in (mnist.train, mnist.test))
    original = Network()
    models = {"PyG": original, "Converted": geometric.convert(copy.deepcopy(original))}
    losses, seconds = train_in_turn(list(models.values()), train)
    for (name, model), own, times in zip(models.items(), losses.T, seconds.T, strict=True):
        print(
            f"{name}: {times.sum():.1f} s, a loss of {own[0]:.6f} at step 1 and {own[:20][-1]:.6f} "
            f"at step 20, a mean loss of {own.mean():.4f}, {accuracy(model, test):.1%} right"
        )
