"""`ReceptiveConv` beside `GCNConv` on Cora, whose edges have no features but their ends' degrees.

FILE is an NPZ of Cora in the split of Yang, Cohen and Salakhutdinov (2016): `x`, `y`, `edge_index`,
and the masks `train`, `validation` and `test`. Both networks get the recipe of Kipf and Welling
(2017), and are tested at the epoch with the best validation accuracy.
"""

import argparse
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, dropout, normalize
from torch_geometric.nn import GCNConv

from sortweave import geometric

HIDDEN, KERNEL_SIZE = 16, 4


class ByDegrees(geometric.ReceptiveConv):
    def __init__(self, inputs: int, outputs: int) -> None:
        scheme = torch.nn.Sequential(torch.nn.Linear(2, KERNEL_SIZE), torch.nn.Softmax(1))
        super().__init__(inputs, outputs, KERNEL_SIZE, scheme, aggr="mean")

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        degrees = edge_index[1].bincount(minlength=len(x))
        return super().forward(x, edge_index, degrees[edge_index.T].log1p())


LAYERS = {"GCNConv": GCNConv, "ReceptiveConv": ByDegrees}


def accuracy(data: Mapping[str, Tensor], layer: str, seed: int, epochs: int = 200) -> float:
    torch.manual_seed(seed)
    x, y, edge_index = normalize(data["x"].float(), 1), data["y"].long(), data["edge_index"].long()
    first, second = LAYERS[layer](x.shape[1], HIDDEN), LAYERS[layer](HIDDEN, int(y.max()) + 1)
    decayed = {"params": first.parameters(), "weight_decay": 5e-4}
    optimizer = torch.optim.Adam([decayed, {"params": second.parameters()}], 0.01)
    words = x.nonzero(as_tuple=True)  # dropping the zeros too would take most of the time

    def logits(training: bool) -> Tensor:
        inputs = x.index_put(words, dropout(x[words])) if training else x
        return second(dropout(first(inputs, edge_index).relu(), training=training), edge_index)

    scores = []
    for _ in range(epochs):
        optimizer.zero_grad()
        cross_entropy(logits(True)[data["train"]], y[data["train"]]).backward()
        optimizer.step()
        with torch.no_grad():
            right = (logits(False).argmax(1) == y).float()
        scores.append([right[data[split]].mean().item() for split in ("validation", "test")])
    return max(scores, key=lambda pair: pair[0])[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    cora = {key: torch.tensor(value) for key, value in np.load(parser.parse_args().file).items()}
    for name in LAYERS:
        found = [100 * accuracy(cora, name, seed) for seed in range(5)]
        print(f"{name}: {np.mean(found):.1f}% ± {np.std(found, ddof=1):.1f}")
