"""Time the receptive graph layer on a 5x5 window beside the convolution that it contains."""

import torch
from _timing import forward_backward, median_milliseconds, parse_arguments

from sortweave import graphs, nn

# Batch, input channels, output channels, side of the map, whether the scheme learns.
CASES = [
    (128, 64, 64, 12, True),
    (32, 64, 64, 32, True),
    (128, 64, 64, 12, False),
    (128, 1, 50, 28, True),
    (128, 1, 50, 28, False),
]


def main() -> None:
    rounds = parse_arguments(__doc__).rounds
    print("| Layer | Scheme | Conv2d, ms | Default, ms | Cost |\n|---|---|--:|--:|--:|")
    for batch, in_channels, out_channels, side, learn in CASES:
        # A layer with one input channel comes first in its network, and owes no input gradient.
        x = torch.randn(batch, in_channels, side, side, requires_grad=in_channels > 1)
        signals = x.detach().flatten(2).requires_grad_(x.requires_grad)
        graph = graphs.window((side, side), 5, padding=2)
        layer = nn.ReceptiveGraphConv(graph, in_channels, out_channels, learn_scheme=learn)
        steps = {
            "conv": forward_backward(torch.nn.Conv2d(in_channels, out_channels, 5, padding=2), x),
            "graph": forward_backward(layer, signals),
        }
        conv, default = median_milliseconds(steps, rounds).values()
        print(
            f"| {in_channels} to {out_channels}, {side}x{side}, batch {batch} "
            f"| {'learned' if learn else 'frozen one-hot'} "
            f"| {conv:.1f} | {default:.1f} | {default / conv:.2f}x |"
        )


if __name__ == "__main__":
    main()
