"""What the Triton kernels share. Importing this module imports Triton."""

from contextlib import AbstractContextManager, nullcontext

import torch
import triton
import triton.language as tl
from torch import Tensor


@triton.jit
def span(block: tl.tensor, SIZE: tl.constexpr) -> tl.tensor:
    """The indices of one block, in 64 bits so that offsets built from them cannot overflow."""
    return block.to(tl.int64) * SIZE + tl.arange(0, SIZE)


@triton.jit
def add_product(total: tl.tensor, a: tl.tensor, b: tl.tensor, PRECISION: tl.constexpr) -> tl.tensor:
    if PRECISION == "widened":
        total = tl.dot(a.to(tl.float32), b.to(tl.float32), total, input_precision="ieee")
    else:
        total = tl.dot(a, b, total, input_precision=PRECISION)
    return total


def precision(x: Tensor) -> str:
    """How to multiply: float32 follows torch's own setting for matrix products."""
    if x.device.type == "cpu":  # Triton's interpreter cannot multiply bfloat16
        return "widened"
    return "tf32" if torch.backends.cuda.matmul.fp32_precision == "tf32" else "ieee"


def block_size(count: int, largest: int) -> int:
    """A power of two, and at least the 16 that a product needs."""
    return min(max(16, triton.next_power_of_2(count)), largest)


def on_device_of(x: Tensor) -> AbstractContextManager[object]:
    """Triton launches on the current device, wherever the tensors are."""
    return torch.cuda.device(x.device) if x.is_cuda else nullcontext()
