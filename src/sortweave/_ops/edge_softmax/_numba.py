"""The CPU backend: one target at a time."""

from math import exp, inf
from typing import Annotated, Any, NamedTuple

from torch import Tensor

from sortweave._ops._cpu._jit import Floats, Ints, at, kernel, zero
from sortweave._ops._cpu._threads import run
from sortweave._ops.graph_conv import EdgeList


class Job(NamedTuple):
    logits: Floats
    shares: Floats  # zeros
    starts: Ints
    sources: Ints
    targets: int
    columns: int
    own: int


@kernel
def _softmax(jobs: Annotated[Any, Job], part: int) -> None:
    job = jobs[0]
    columns, width = job.columns, job.columns + job.own
    for target in range(job.targets):
        edges, loop = range(job.starts[target], job.starts[target + 1]), -1
        for edge in edges:
            if job.own and job.sources[edge] == target:
                loop, job.shares[edge * width] = edge, 1
        for column in range(columns):
            logits, shares = at(job.logits, column), at(job.shares, job.own + column)
            peak, total = -inf, zero(shares)
            for edge in edges:
                if edge != loop:
                    peak = max(peak, logits[edge * columns])
            for edge in edges:
                if edge != loop:
                    shares[edge * width] = exp(logits[edge * columns] - peak)
                    total += shares[edge * width]
            for edge in edges:
                if edge != loop:
                    shares[edge * width] /= total


def softmax(logits: Tensor, edges: EdgeList, own: bool) -> Tensor:
    (count, columns), tables = logits.shape, edges.on(logits.device)
    job = Job(
        logits=logits.contiguous(),
        shares=logits.new_zeros(count, columns + own),
        starts=tables.starts,
        sources=tables.sources,
        targets=edges.num_targets,
        columns=columns,
        own=int(own),
    )
    run(_softmax, job, 1, logits)
    return job.shares
