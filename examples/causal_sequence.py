"""OWA in a causal model: after training, no output may depend on a later step.

The task is to predict the next median of seven noisy sensors, some of which misfire.
"""

import torch
from torch import Tensor

from sortweave import surgery

SENSORS = 7


class CausalConv(torch.nn.Conv1d):
    def forward(self, x: Tensor) -> Tensor:
        reach = (self.kernel_size[0] - 1) * self.dilation[0]
        return super().forward(torch.nn.functional.pad(x, (reach, 0)))


def network() -> torch.nn.Module:
    return torch.nn.Sequential(
        CausalConv(SENSORS, 16, 3),
        torch.nn.ReLU(),
        CausalConv(16, 16, 3, dilation=2),
        torch.nn.ReLU(),
        CausalConv(16, 1, 1),
    )


def readings(batch: int, steps: int = 48) -> Tensor:
    level = 0.1 * torch.randn(batch, 1, steps).cumsum(2)
    misfires = 3 * torch.randn(batch, SENSORS, steps) * (torch.rand(batch, SENSORS, steps) < 0.2)
    return level + 0.05 * torch.randn(batch, SENSORS, steps) + misfires


def error(model: torch.nn.Module, x: Tensor) -> Tensor:
    return (model(x)[:, 0, :-1] - x.median(1).values[:, 1:]).abs().mean()


def trained(model: torch.nn.Module, steps: int) -> torch.nn.Module:
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(steps):
        optimizer.zero_grad()
        error(model, readings(32)).backward()
        optimizer.step()
    return model.eval()


def leak(model: torch.nn.Module) -> float:
    """The most that the first half of the outputs moves when the second half of the inputs does."""
    x = readings(64)
    other = torch.cat([x[..., :24], readings(64)[..., 24:]], 2)
    return (model(x) - model(other))[..., :24].abs().max().item()


if __name__ == "__main__":
    torch.manual_seed(0)
    plain, test = network(), readings(512)
    models = {
        "OWA at each position": surgery.insert_owa(plain, "0", 4, per_position=True),
        "OWA over the whole sequence": surgery.insert_owa(plain, "0", 4),
        "No OWA": plain,
    }
    for name, model in models.items():
        score, moved = error(trained(model, 600), test), leak(model)
        print(f"{name}: error {score:.3f}; the future moves an output by {moved:.3f}")
