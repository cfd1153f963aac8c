"""A network in the style of ST-GCN (Yan, Xiong and Lin, 2018), on gestures of two arms.

FILE is an NPZ of NATOPS from the UEA archive: x_train and x_test as (gestures, frames, joints,
axes), y_train, y_test, and the bones as `edges`, of shape (bones, 2).
"""

import argparse
from collections.abc import Mapping

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from sortweave import graphs, nn


def network(graph: graphs.Graph, channels: int, classes: int, width: int = 32) -> torch.nn.Module:
    """For (batch, channels, frames, joints): along the bones, then along time, three times."""
    layers: list[torch.nn.Module] = []
    for inputs, stride in [(channels, 1), (width, 2), (width, 2)]:
        layers += [
            nn.ReceptiveGraphConv(graph, inputs, width),
            torch.nn.BatchNorm2d(width),
            torch.nn.ReLU(),
            torch.nn.Conv2d(width, width, (7, 1), (stride, 1), (3, 0)),
            torch.nn.BatchNorm2d(width),
            torch.nn.ReLU(),
        ]
    over_time = torch.nn.AdaptiveAvgPool2d((1, None))
    head = torch.nn.Linear(width * graph.num_nodes, classes)
    return torch.nn.Sequential(*layers, over_time, torch.nn.Flatten(), torch.nn.Dropout(0.3), head)


def accuracy(data: Mapping[str, np.ndarray], bones: np.ndarray, seed: int, epochs: int) -> float:
    torch.manual_seed(seed)
    x, x_test = (torch.tensor(data[key]).float().movedim(3, 1) for key in ("x_train", "x_test"))
    std, mean = torch.std_mean(x, (0, 2), keepdim=True)
    x, x_test, y = (x - mean) / std, (x_test - mean) / std, torch.tensor(data["y_train"])
    graph = graphs.Graph(np.concatenate([bones, bones[:, ::-1]]).T, x.shape[3]).power(1)
    model = network(graph, x.shape[1], int(y.max()) + 1)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, y), 16, shuffle=True)
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, epochs * len(loader))
    for _ in range(epochs):
        for gestures, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(gestures), labels).backward()
            optimizer.step()
            schedule.step()
    return float((model.eval()(x_test).argmax(1).numpy() == data["y_test"]).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    data = np.load(parser.parse_args().file)
    for name, bones in [("With the bones", data["edges"]), ("Each joint alone", data["edges"][:0])]:
        scores = [100 * accuracy(data, bones, seed, epochs=40) for seed in range(3)]
        print(f"{name}: {np.mean(scores):.1f}% ± {np.std(scores, ddof=1):.1f}")
    x, x_test = (data[key].reshape(len(data[key]), -1) for key in ("x_train", "x_test"))
    linear = LogisticRegression(max_iter=2_000).fit(x, data["y_train"])
    print(f"Logistic regression: {linear.score(x_test, data['y_test']):.1%}")
