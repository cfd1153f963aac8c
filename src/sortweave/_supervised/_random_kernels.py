"""Random convolution kernels, in the manner of MiniRocket (Dempster, Schmidt and Webb, 2021)."""

import math
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

TAPS = 9
_KERNELS = torch.tensor(
    [
        [2.0 if tap in raised else -1.0 for tap in range(TAPS)]
        for raised in combinations(range(TAPS), 3)
    ]
)
_MOST_DILATIONS, _MOST_MIXED = 8, 9
_BLOCK_VALUES = 2**19
_GOLDEN = (math.sqrt(5) - 1) / 2


class KernelBank(NamedTuple):
    """Every kernel at one dilation, each on a sum of a few signals."""

    dilation: int
    mixing: Tensor  # (kernels, signals)
    biases: Tensor  # (kernels, count)

    def responses(self, x: Tensor) -> Tensor:
        padded = torch.nn.functional.pad(self.mixing @ x, (TAPS // 2 * self.dilation,) * 2)
        found = torch.zeros(len(x), len(_KERNELS), x.shape[2])
        for tap, weights in enumerate(_KERNELS.T):
            found.addcmul_(padded.narrow(2, tap * self.dilation, x.shape[2]), weights[:, None])
        return found


class RandomKernels(NamedTuple):
    banks: list[KernelBank]

    @classmethod
    def of(cls, x: Tensor, lengths: Tensor, features: int, seed: int) -> Self:
        """About so many features for (trials, signals, times). A bias is a quantile of what its
        kernel gives on one training trial."""
        random, kernels = np.random.default_rng(seed), len(_KERNELS)
        widest = max(1, (int(lengths.median()) - 1) // (TAPS - 1))
        dilations = np.unique(np.geomspace(1, widest, _MOST_DILATIONS).astype(int)).tolist()
        count, banks = max(1, features // (kernels * len(dilations))), []
        for number, dilation in enumerate(dilations):
            mixed = 2 ** random.uniform(
                0, math.log2(min(x.shape[1], _MOST_MIXED) + 1), (kernels, 1)
            )
            mixing = random.random((kernels, x.shape[1])).argsort(1) < mixed.astype(int)
            bank = KernelBank(
                dilation, torch.from_numpy(mixing).float(), torch.empty(kernels, count)
            )
            levels = (
                (number * kernels * count + 1 + torch.arange(kernels * count)) * _GOLDEN % 1
            ).view(kernels, count)
            trials = random.integers(len(x), size=kernels)
            for kernel, responses in enumerate(bank.responses(x[trials])):
                own = responses[kernel, : lengths[trials[kernel]].clamp(1)]
                bank.biases[kernel] = own.quantile(levels[kernel].float())
            banks.append(bank)
        return cls(banks)

    def features(self, x: Tensor, lengths: Tensor) -> Tensor:
        """For each kernel and bias, the share of a trial's steps with a response above it."""
        size, parts = max(1, _BLOCK_VALUES // (len(_KERNELS) * x.shape[2])), []
        for some, ends in zip(x.split(size), lengths[:, None, None].split(size), strict=True):
            counts = []
            for bank in self.banks:
                responses = bank.responses(some).masked_fill_(
                    torch.arange(x.shape[2]) >= ends, -torch.inf
                )
                counts += [
                    (responses - bias[:, None]).sign_().clamp_(0).sum(2) for bias in bank.biases.T
                ]
            parts.append(torch.cat(counts, 1) / ends[:, 0].clamp(1))
        return torch.cat(parts)
