"""The channel scores, and the ranking that follows from them."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from sortweave._errors import UserTypeError, UserValueError
from sortweave._ops._layout import flatten_space
from sortweave._ops._precision import at_least_float32

Order = str | Callable[[Tensor], Tensor]

# Scores that need temporaries take this many values at a time on the CPU, to stay in cache.
_CHUNK_VALUES = 2**19


def _sum(x: Tensor) -> Tensor:
    return flatten_space(x).sum(-1, dtype=at_least_float32(x.dtype))


def _max(x: Tensor) -> Tensor:
    return flatten_space(x).amax(-1)


def _median(x: Tensor) -> Tensor:
    values = flatten_space(x).to(at_least_float32(x.dtype)).sort(-1).values
    size = values.shape[-1]
    return values[..., (size - 1) // 2] / 2 + values[..., size // 2] / 2


def _entropy(x: Tensor) -> Tensor:
    # Nearly flat channels differ by less than float32 can show beside log(size).
    if x.device.type == "mps":  # which has no float64
        x = x.cpu()
    shares = flatten_space(x).double().softmax(-1)
    return -(shares * shares.clamp_min(1e-300).log()).sum(-1)


def _total_variation(x: Tensor) -> Tensor:
    x = x.to(at_least_float32(x.dtype))
    return torch.stack([_sum(x.diff(dim=axis).abs_()) for axis in range(2, x.ndim)]).sum(0)


def _variation_along(edge_index: Tensor, x: Tensor) -> Tensor:
    by_node = x.to(at_least_float32(x.dtype)).permute(2, 0, 1).contiguous()
    sources, targets = edge_index
    return (by_node.index_select(0, sources) - by_node.index_select(0, targets)).abs_().sum(0)


_SCORES: dict[str, Callable[[Tensor], Tensor]] = {
    "sum": _sum,
    "total_variation": _total_variation,
    "max": _max,
    "median": _median,
    "entropy": _entropy,
}
ORDERS = (*_SCORES, "random", "none")


def _in_chunks(score: Callable[[Tensor], Tensor], x: Tensor, values_per_sample: int) -> Tensor:
    if x.device.type != "cpu" or torch.compiler.is_compiling():
        return score(x)
    samples = max(1, _CHUNK_VALUES // max(1, values_per_sample))
    return torch.cat([score(chunk) for chunk in x.split(samples)])


def _checked(scores: object, x: Tensor) -> Tensor:
    if not isinstance(scores, Tensor):
        raise UserTypeError(
            f"The order function must return a tensor; found {type(scores).__name__}."
        )
    if scores.shape != x.shape[:2]:
        raise UserValueError(
            f"The order function must return one score per sample and channel, shape "
            f"{tuple(x.shape[:2])}; found {tuple(scores.shape)}."
        )
    return scores


def score_channels(x: Tensor, order: Order, edge_index: Tensor | None) -> Tensor:
    if callable(order):
        return _checked(order(x.to(at_least_float32(x.dtype))), x)
    if order == "random":
        return torch.rand(x.shape[:2], device=x.device)
    if order == "none":  # ties keep the channels as they come
        return torch.zeros(x.shape[:2], device=x.device)
    if order in ("sum", "max"):
        return _SCORES[order](x)
    if order == "total_variation" and edge_index is not None:
        edge_values = x.shape[1] * edge_index.shape[1]
        return _in_chunks(lambda chunk: _variation_along(edge_index, chunk), x, edge_values)
    return _in_chunks(_SCORES[order], x, math.prod(x.shape[1:]))


def rank_channels(x: Tensor, order: Order, edge_index: Tensor | None) -> Tensor:
    """The channel at each rank, (B, C): highest score first, lower index first on a tie."""
    with torch.no_grad():
        scores = score_channels(x.detach(), order, edge_index)
        if torch.compiler.is_exporting() or torch.jit.is_tracing():  # ONNX has no stable sort
            return _ranked_by_pairs(scores).to(x.device)
        return scores.sort(dim=1, descending=True, stable=True).indices.to(x.device)


def _ranked_by_pairs(scores: Tensor) -> Tensor:
    channels = torch.arange(scores.shape[1], device=scores.device)
    scores = torch.where(scores.isnan(), math.inf, scores.to(at_least_float32(scores.dtype)))
    mine, others = scores[:, :, None], scores[:, None, :]
    ahead = (others > mine) | ((others == mine) & (channels < channels[:, None]))
    ranks = ahead.long().sum(2)
    return torch.zeros_like(ranks).scatter(1, ranks, channels.expand_as(ranks))
