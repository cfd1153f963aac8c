"""The partials as one opaque operation, so that `torch.compile` keeps the kernels' speed and needs
to know no size. It gives wrong zeros under `torch.func.jvp`, so it serves nothing but the compiler.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from sortweave._ops._precision import without_autocast
from sortweave._ops.receptive_conv._edges import shared_edges
from sortweave._ops.receptive_conv._form import Operands, Partials, Wanted, pull_back
from sortweave._ops.receptive_conv._kernels import choose_for, in_working_type


@torch.library.custom_op("sortweave::receptive_conv_partials", mutates_args=())
def wanted_partials(
    x: Tensor,
    scheme: Tensor,
    weight: Tensor,
    y: Tensor,
    edge_index: Tensor,
    wanted: list[bool],
    backend: str,
) -> list[Tensor]:
    edges = shared_edges(edge_index, len(x), len(y))
    backend = choose_for(backend, x, scheme, weight)
    with without_autocast(x):
        found = in_working_type(Operands(x, scheme, weight, y), edges, Wanted(*wanted), backend)
    return [each.contiguous() for each in found if each is not None]


@wanted_partials.register_fake
def _partials_like(
    x: Tensor,
    scheme: Tensor,
    weight: Tensor,
    y: Tensor,
    edge_index: Tensor,
    wanted: list[bool],
    backend: str,
) -> list[Tensor]:
    pairs = zip((x, scheme, weight, y), wanted, strict=True)
    return [operand.new_empty(operand.shape) for operand, is_wanted in pairs if is_wanted]


def _in_their_places(tensors: Sequence[Tensor], wanted: Sequence[bool]) -> Partials:
    remaining = iter(tensors)
    return Partials(*(next(remaining) if is_wanted else None for is_wanted in wanted))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    *tensors, ctx.wanted, ctx.backend = inputs
    ctx.save_for_backward(*tensors)


def _backward(ctx: Any, grads: list[Tensor]) -> tuple[Tensor | None, ...]:
    *saved, edge_index = ctx.saved_tensors

    def again(operands: Operands, wanted: Wanted) -> Partials:
        found = wanted_partials(*operands, edge_index, list(wanted), ctx.backend)
        return _in_their_places(found, wanted)

    of_partials = _in_their_places(grads, ctx.wanted)
    return *pull_back(again, Operands(*saved), of_partials, ctx.needs_input_grad), None, None, None


wanted_partials.register_autograd(_backward, setup_context=_remember)
