"""Checks on a call in PyTorch Geometric's conventions."""

import torch
from torch import Tensor

from sortweave._errors import UserTypeError, UserValueError
from sortweave._ops import autocast_dtype
from sortweave.nn import check_input

Nodes = Tensor | tuple[Tensor, Tensor | None]
Size = tuple[int | None, int | None] | None

INDEX_TYPES = (torch.int64, torch.int32)


def check_nodes(x: Tensor, channels: int, weight: Tensor) -> None:
    check_input(x, weight)
    if x.ndim != 2 or x.shape[1] != channels:
        remedy = "For samples on one fixed graph, use nn.ReceptiveGraphConv."
        if x.ndim < 3:
            remedy = "Give a row for each node, or build the layer with other in_channels."
        raise UserValueError(
            f"x must have shape (nodes, channels) = (nodes, {channels}); found {tuple(x.shape)}. "
            + remedy
        )
    if x.dtype != weight.dtype and autocast_dtype(x) is None:
        raise UserTypeError(
            f"x must have the layer's type, {weight.dtype}; found {x.dtype}. Convert one of them "
            "with .to(dtype)."
        )


def plain_edge_index(edge_index: Tensor, device: torch.device) -> Tensor:
    """The checked tensor, which PyTorch Geometric's `EdgeIndex` wraps."""
    if not isinstance(edge_index, Tensor) or edge_index.layout != torch.strided:
        found = edge_index.layout if isinstance(edge_index, Tensor) else type(edge_index).__name__
        raise UserTypeError(
            f"edge_index must be a dense tensor of shape (2, edges); found {found}. For a sparse "
            "adj_t, pass its indices with the sources in row 0."
        )
    if edge_index.ndim != 2 or edge_index.shape[0] != 2:
        raise UserValueError(
            f"edge_index must have shape (2, edges); found {tuple(edge_index.shape)}. Row 0 holds "
            "the sources, and row 1 the targets."
        )
    if edge_index.dtype not in INDEX_TYPES:
        raise UserTypeError(
            f"edge_index must hold int64 or int32; found {edge_index.dtype}. Use edge_index.long()."
        )
    if edge_index.device != device:
        raise UserValueError(
            f"edge_index must be on the device of x, {device}; found {edge_index.device}. Move it "
            "with .to(device)."
        )
    return unwrapped(edge_index)


def unwrapped(edge_index: Tensor) -> Tensor:
    return edge_index.as_tensor() if hasattr(edge_index, "as_tensor") else edge_index


def count_targets(sources: Tensor, targets: Tensor | None, size: Size) -> int:
    if not fits_size(sources, targets, size):
        found = sources.shape[0], None if targets is None else targets.shape[0]
        raise UserValueError(
            f"size must be (sources, targets), as x has them, {found}; found {size}. For a "
            "bipartite graph, pass x as a pair, with None if the targets have no features."
        )
    if targets is not None:
        return targets.shape[0]
    return sources.shape[0] if size is None or size[1] is None else size[1]


def fits_size(sources: Tensor, targets: Tensor | None, size: Size) -> bool:
    if size is None:
        return True
    return len(size) == 2 and all(
        x is None or count is None or count == x.shape[0]
        for x, count in zip((sources, targets), size, strict=True)
    )


def check_scheme(scheme: Tensor, edge_index: Tensor, kernel_size: int) -> None:
    expected = (edge_index.shape[1], kernel_size)
    if not isinstance(scheme, Tensor) or scheme.shape != expected:
        found = tuple(scheme.shape) if isinstance(scheme, Tensor) else type(scheme).__name__
        raise UserValueError(
            f"The scheme must give a tensor of (edges, kernel_size) = {expected}; found {found}. "
            "Give edge_attr a row for each column of edge_index, and end the scheme in "
            f"{kernel_size} outputs."
        )
    if scheme.device != edge_index.device:
        raise UserValueError(
            f"The scheme must give a tensor on the device of x, {edge_index.device}; found "
            f"{scheme.device}. Move edge_attr with .to(device)."
        )
