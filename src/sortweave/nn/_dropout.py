"""Dropout that is quick on the CPU."""

import torch
from torch import Tensor


class QuickDropout(torch.nn.Dropout):
    """Takes four decisions from each random number. On a CPU, drawing one for each value takes as
    long as the layers do."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p and x.is_cpu):
            return super().forward(x)
        bits = torch.empty(x.numel() // 4 + 1, dtype=torch.int64, device=x.device)
        draws = bits.random_(-(2**63), None).view(torch.int16)[: x.numel()].view(x.shape)
        # Compared as floats, in place: to make and convert booleans takes four times as long.
        kept = draws.float().ge_(int(self.p * 2**16) - 2**15)
        return x * kept.to(x.dtype).div_(1 - self.p)
