"""Time the MNIST network's wide dense layer, which skips zeros, beside the plain one."""

from collections.abc import Iterator

import torch
from _table import Row, main
from _timing import Step

from sortweave._ops.dense import skipping_zeros

BATCH, INPUTS, OUTPUTS = 128, 50 * 28 * 28, 300


def row(density: float) -> Row:
    def sparse(width: int) -> torch.Tensor:
        return torch.randn(BATCH, width) * (torch.rand(BATCH, width) < density)

    def step(backend: str) -> Step:
        layer, x, grad = torch.nn.Linear(INPUTS, OUTPUTS), sparse(INPUTS), sparse(OUTPUTS)
        wanted = [x.requires_grad_(), *layer.parameters()]
        if backend == "reference":
            return lambda: torch.autograd.grad(layer(x), wanted, grad)
        return lambda: torch.autograd.grad(skipping_zeros(layer, x), wanted, grad)

    work = f"Dense layer, {INPUTS:,} to {OUTPUTS}, {density:.0%} of inputs and gradients not zero"
    return Row(work, "`Linear`", lambda: [step("reference")], step, 1)


def rows() -> Iterator[Row]:
    return map(row, [0.1, 0.35])


if __name__ == "__main__":
    main(__doc__, rows())
