"""Time the default OWA backend beside the reference, which sorts the activations."""

import torch
from _timing import forward_backward, median_milliseconds, parse_arguments

from sortweave import nn

FEATURES = 16
CASES = [
    ((128, 128, 16, 16), "sum"),
    ((128, 128, 16, 16), "total_variation"),
    ((128, 128, 16, 16), "max"),
    ((128, 128, 16, 16), "median"),
    ((128, 128, 16, 16), "entropy"),
    ((128, 64, 32, 32), "sum"),
    ((128, 64, 32, 32), "total_variation"),
    ((128, 512, 2, 2), "sum"),
]


def main() -> None:
    rounds = parse_arguments(__doc__).rounds
    print("| Input | Order | Reference, ms | Default, ms | Speed-up |\n|---|---|--:|--:|--:|")
    for shape, order in CASES:
        x = torch.randn(shape).relu().requires_grad_()
        steps = {
            backend: forward_backward(nn.OWA(shape[1], FEATURES, order=order, backend=backend), x)
            for backend in ("reference", "auto")
        }
        reference, default = median_milliseconds(steps, rounds).values()
        print(
            f"| {shape} | {order} | {reference:.1f} | {default:.1f} | {reference / default:.2f}x |"
        )


if __name__ == "__main__":
    main()
