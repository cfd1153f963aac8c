"""Time the OWA layer beside the reference, which sorts the activations, mixes and concatenates."""

from collections.abc import Iterator

import torch
from _table import Row, main
from _timing import Step, forward_backward

from sortweave import nn

# Channels and side at VGG13's nine positions.
POSITIONS = [
    (64, 32),
    (64, 16),
    (128, 16),
    (128, 8),
    (256, 8),
    (256, 4),
    (512, 4),
    (512, 2),
    (512, 2),
]


def row(
    shape: tuple[int, ...], order: str, speed_up: float, note: str = "", features: int = 16
) -> Row:
    def ours(backend: str) -> Step:
        x = torch.randn(shape).relu()
        if "channels-last" in note:
            x = x.to(memory_format=torch.channels_last)
        layer = nn.OWA(shape[1], features, order=order, backend=backend)
        return forward_backward(layer, x.requires_grad_())

    work = f"OWA {shape}, {order}{note}"
    return Row(work, "reference", lambda: [ours("reference")], ours, 1 / speed_up)


def rows() -> Iterator[Row]:
    for order in ("sum", "total_variation"):
        yield row((128, 128, 16, 16), order, 4)
        yield row((128, 64, 32, 32), order, 4)
        yield row((100, 96, 23, 19), order, 4, ", 12 features", features=12)
        yield row((128, 128, 16, 16), order, 4, ", channels-last")
    for order in ("max", "median", "entropy", "random", "none"):
        yield row((128, 128, 16, 16), order, 1)
    for channels, side in dict.fromkeys(POSITIONS):
        if (position := POSITIONS.index((channels, side)) + 1) not in (1, 3):  # those are above
            where = "positions 8 and 9" if position == 8 else f"position {position}"
            yield row((128, channels, side, side), "sum", 1, f", {where}")


if __name__ == "__main__":
    main(__doc__, rows())
