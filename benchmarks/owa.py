"""Time the OWA layer beside the fastest plain formula, which sorts the activations."""

from collections.abc import Iterator

import torch
from _table import Row, main
from _timing import Step, forward_backward

from sortweave import nn


class Sorting(torch.nn.Module):
    """Gather whole channels in their order, and then one product."""

    def __init__(self, layer: nn.OWA) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        batch, channels = x.shape[:2]
        rows = self.layer._ranking(x) + channels * torch.arange(batch)[:, None]
        ordered = x.reshape(batch * channels, -1).index_select(0, rows.flatten())
        averages = torch.bmm(
            self.layer.operators().expand(batch, -1, -1), ordered.view(batch, channels, -1)
        )
        return torch.cat([x, averages.view(batch, -1, *x.shape[2:])], 1)


def row(
    shape: tuple[int, ...], order: str, speed_up: float, note: str = "", features: int = 16
) -> Row:
    def step(layer: torch.nn.Module) -> Step:
        # Sums of these values are exact, so no backend's rounding swaps two ranks.
        x = (torch.randn(shape).relu() * 256).round() / 256
        if "channels-last" in note:
            x = x.to(memory_format=torch.channels_last)
        return forward_backward(layer, x.requires_grad_())

    def owa(backend: str) -> nn.OWA:
        return nn.OWA(shape[1], features, order=order, backend=backend)

    def sorting() -> list[Step]:
        return [step(Sorting(owa("torch"))), step(owa("reference"))]

    work = f"OWA {shape}, {order.replace('_', ' ')}{note}"
    return Row(work, "Sorting", sorting, lambda backend: step(owa(backend)), 1 / speed_up)


class SortingAtPositions(Sorting):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layer.operators() @ x.sort(1, descending=True).values


def row_at_positions(channels: int) -> Row:
    """As the detector uses it: on readings, which need no gradient."""
    shape = (96, channels, 207)

    def owa(backend: str) -> nn.OWA:
        return nn.OWA(channels, 3, per_position=True, concat=False, backend=backend)

    def step(layer: torch.nn.Module) -> Step:
        return forward_backward(layer, torch.randn(shape))

    return Row(
        f"OWA {shape}, at each position, no input gradient",
        "`torch.sort`",
        lambda: [step(SortingAtPositions(owa("torch")))],
        lambda backend: step(owa(backend)),
        1 / 3,
    )


def rows() -> Iterator[Row]:
    yield row((128, 128, 16, 16), "sum", 2.5)
    yield row((128, 96, 18, 18), "sum", 2.5)
    yield row((100, 96, 23, 19), "sum", 2.5, ", 12 features", features=12)
    yield row((128, 64, 32, 32), "sum", 2.5)
    yield row((128, 128, 16, 16), "sum", 2.5, ", channels-last")
    for shape in [(128, 256, 8, 8), (128, 512, 4, 4), (128, 512, 2, 2), (100, 541, 2, 2)]:
        yield row(shape, "sum", 1)
    for order in ("total_variation", "max", "entropy"):
        yield row((128, 128, 16, 16), order, 1)
    yield from map(row_at_positions, (4, 10, 32))


if __name__ == "__main__":
    main(__doc__, rows())
