"""The fused CPU backend: each thread takes its own samples through the whole layer.

Threads share nothing that they write. Each sums its own gradients for the scheme and the weights.
"""

from functools import lru_cache

import torch
from torch import Tensor

from sortweave._ops._cpu._lanes import whole_lanes
from sortweave._ops._cpu._memory import empty, indices, offsets, summed
from sortweave._ops._cpu._rows import ABSENT, row_stride, signals
from sortweave._ops._cpu._threads import run
from sortweave._ops._layout import is_channels_last
from sortweave._ops.graph_conv import _numba_kernels as kernels
from sortweave._ops.graph_conv._edges import Edges
from sortweave._ops.graph_conv._gradients import Needs
from sortweave._ops.graph_conv._kernels import samples_in
from sortweave._ops.graph_conv._numba_kernels import FEW_CHANNELS, ConvLayout, Job, Weights

# A node's row holds several samples, for long inner loops; all the rows should stay in cache.
_LONGEST_ROW, _SHORTEST_ROW, _ROW_VALUES = 256, 32, 2**20
# On a graph too large for that, each pass over the scheme should still serve a few samples.
_FEWEST_SAMPLES = 4
# Pairs of a target and a sample that are mixed before one product with the weights.
_TILE_ROWS = 48
# The outputs of a strip of targets stay in cache until they are written, in runs of some length.
_STRIP_VALUES, _SHORTEST_STRIP = 2**16, 64


@lru_cache(maxsize=128)
def _layout(
    shape: tuple[int, int, int],
    graph: tuple[int, int, int],
    batch: int,
    threads: int,
    needs_x: bool | None,
) -> ConvLayout:
    """`needs_x` is None for the forward pass, whose threads may also share out the targets."""
    (q, p, k), (sources, targets, degree) = shape, graph
    sample_parts, target_parts = min(batch, threads), 1
    if needs_x is None and batch % threads and batch < _FEWEST_SAMPLES * threads:
        sample_parts, target_parts = 1, min(targets, threads)
    samples = min(_LONGEST_ROW // p, _ROW_VALUES // max(sources * p, _SHORTEST_STRIP * q))
    samples = max(samples, _SHORTEST_ROW // p, _FEWEST_SAMPLES)
    samples = 1 << (samples - 1).bit_length()  # a power of two fills whole vectors
    samples = min(samples, -(-batch // threads))
    tile, slot = max(1, _TILE_ROWS // samples), whole_lanes(samples * p)
    x_stride, y_stride, plane = row_stride(slot), row_stride(samples * q), row_stride(tile * slot)
    strip = -(-min(targets, max(_SHORTEST_STRIP, _STRIP_VALUES // y_stride)) // tile) * tile
    planes = k + 1 + k * (needs_x is not None and p < FEW_CHANNELS)
    return ConvLayout(
        in_channels=p,
        out_channels=q,
        kernel_size=k,
        num_sources=sources,
        num_targets=targets,
        batch=batch,
        samples=samples,
        sample_parts=sample_parts,
        target_parts=target_parts,
        tile=tile,
        strip=strip,
        slot=slot,
        x_stride=x_stride,
        y_stride=y_stride,
        plane=plane,
        floats=planes * plane + strip * y_stride + (1 + bool(needs_x)) * sources * x_stride,
        ints=whole_lanes(2 * tile * samples + samples * (p + q) + 2 * degree + k + 16),
        counting=offsets(max(k, q), 1),
        x_rows=offsets(sources, x_stride),
        y_rows=offsets(strip, y_stride),
        planes=offsets(k, plane),
        features=offsets(k + 1, plane, p, 1),
        scheme_rows=offsets(degree, k),
        by_out_channels=offsets(k * p + 1, q),
        by_features=offsets(max(q, tile * samples), k * p),
    )


def _job(
    x: Tensor,
    edges: Edges,
    scheme: Tensor,
    weight: Tensor,
    matrix: Tensor,
    y: Tensor,
    needs_x: bool | None,
) -> Job:
    graph = edges.num_sources, edges.num_targets, edges.largest_degree
    it = _layout(weight.shape, graph, samples_in(x), torch.get_num_threads(), needs_x)
    parts = it.sample_parts * it.target_parts
    return Job(
        layout=it,
        starts=edges.starts,
        sources=edges.sources,
        scheme=scheme.contiguous(),
        weight=matrix,
        x=signals(x),
        y=signals(y),
        floats=empty(x, [parts * it.floats]),
        ints=indices(parts * it.ints),
        grad_x=ABSENT,
        grad_scheme=None,
        grad_weight=None,
    )


def forward(x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    q, p, k = weight.shape
    matrix = weight.new_empty(k * p + 1, q)
    rows = offsets(p, q, k, p * q), weight.contiguous(), offsets(q, p * k)
    run(kernels.lay_out_weights, Weights(matrix, *rows, bias.contiguous(), q, p * k), 1, x)
    y = empty(x, (x.shape[0], q, *x.shape[2:-1], edges.num_targets), is_channels_last(x))
    job = _job(x, edges, scheme, weight, matrix, y, None)
    run(kernels.forward, job, job.layout.sample_parts * job.layout.target_parts, x)
    return y


def backward(
    x: Tensor, edges: Edges, scheme: Tensor, weight: Tensor, grad: Tensor, needs: Needs
) -> tuple[Tensor | None, ...]:
    """The bias's gradient comes free with the weight's, and follows it."""
    q, p, k = weight.shape
    job = _job(x, edges, scheme, weight, weight.mT.contiguous(), grad, needs.x)
    parts = job.layout.sample_parts
    grad_x = empty(x, x.shape, is_channels_last(x)) if needs.x else None
    of_scheme = empty(x, (parts, *scheme.shape)) if needs.scheme else None
    of_weight = empty(x, (parts, k * p + 1, q)) if needs.weight else None
    wanted = job._replace(grad_x=signals(grad_x), grad_scheme=of_scheme, grad_weight=of_weight)
    run(kernels.backward, wanted, parts, x)
    del job, wanted  # the workspace
    grad_scheme = None if of_scheme is None else summed(of_scheme)
    if of_weight is None:
        return grad_x, grad_scheme, None
    matrix = summed(of_weight)
    return grad_x, grad_scheme, matrix[:-1].view(k, p, q).permute(2, 1, 0), matrix[-1].clone()
