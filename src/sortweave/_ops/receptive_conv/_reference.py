"""The partials written plainly, with an outer product for each edge. Any tracer can follow them."""

from torch import Tensor

from sortweave._ops._precision import at_least_float32
from sortweave._ops.receptive_conv._edges import BatchEdges
from sortweave._ops.receptive_conv._form import Operands, Partials, Wanted


def partials(operands: Operands, edges: BatchEdges, wanted: Wanted) -> Partials:
    x, scheme, weight, y = operands
    k, p, q = weight.shape
    count, neighbors = scheme.shape[0], x.index_select(0, edges.sources)
    matrix = weight.reshape(k * p, q)  # a batch of gradients has no `flatten`
    of_x = of_scheme = of_weight = of_y = None
    if wanted.mixing:
        outer = scheme[:, :, None] * neighbors[:, None, :]
        mixed = summed_by(edges.targets, outer.reshape(count, k * p), y.shape[0])
        of_y = mixed @ matrix if wanted.y else None
        of_weight = (mixed.T @ y).reshape(k, p, q) if wanted.weight else None
    if wanted.unmixing:
        unmixed = (y @ matrix.T).index_select(0, edges.targets).reshape(count, k, p)
        if wanted.scheme:
            of_scheme = (unmixed * neighbors[:, None, :]).sum(2)
        if wanted.x:
            of_x = summed_by(edges.sources, (unmixed * scheme[:, :, None]).sum(1), x.shape[0])
    return Partials(of_x, of_scheme, of_weight, of_y)


def summed_by(nodes: Tensor, rows: Tensor, count: int) -> Tensor:
    """The sum of each node's rows. In half precision, a hub's would stop growing."""
    wide = rows.to(at_least_float32(rows.dtype))
    totals = wide.new_zeros(count, rows.shape[1])
    return totals.scatter_add(0, nodes[:, None].expand_as(rows), wide).to(rows.dtype)
