"""The CPU backend: one target at a time."""

from math import exp, inf
from typing import Annotated, Any, NamedTuple

import numpy as np
from torch import Tensor

from sortweave._ops._cpu._jit import Floats, Ints, at, kernel, zero
from sortweave._ops._cpu._threads import run
from sortweave._ops.graph_conv import EdgeList


class Job(NamedTuple):
    logits: Floats  # or, in the backward pass, their gradient
    shares: Floats
    grad_shares: Floats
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
            peak, total = zero(shares) - np.float32(inf), zero(shares)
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


@kernel
def _backward(jobs: Annotated[Any, Job], part: int) -> None:
    job = jobs[0]
    columns, width = job.columns, job.columns + job.own
    for target in range(job.targets):
        edges = range(job.starts[target], job.starts[target + 1])
        for column in range(columns):
            shares, grads = at(job.shares, job.own + column), at(job.grad_shares, job.own + column)
            mean = zero(shares)
            for edge in edges:
                mean += shares[edge * width] * grads[edge * width]
            for edge in edges:
                job.logits[edge * columns + column] = shares[edge * width] * (
                    grads[edge * width] - mean
                )


def _job(logits: Tensor, shares: Tensor, grad: Tensor | None, edges: EdgeList) -> Job:
    tables, columns = edges.on(logits.device), logits.shape[1]
    return Job(
        logits=logits,
        shares=shares,
        grad_shares=grad,
        starts=tables.starts,
        sources=tables.sources,
        targets=edges.num_targets,
        columns=columns,
        own=shares.shape[1] - columns,
    )


def forward(logits: Tensor, edges: EdgeList, own: bool) -> Tensor:
    shares = logits.new_zeros(len(logits), logits.shape[1] + own)
    run(_softmax, _job(logits.contiguous(), shares, None, edges), 1, shares)
    return shares


def backward(shares: Tensor, grad: Tensor, edges: EdgeList, own: bool) -> Tensor:
    of_logits = shares.new_empty(len(shares), shares.shape[1] - own)
    run(_backward, _job(of_logits, shares.contiguous(), grad.contiguous(), edges), 1, shares)
    return of_logits
