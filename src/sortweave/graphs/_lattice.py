"""Graphs on regular lattices. Their edges know their offsets, as a circulant scheme needs."""

import math
from collections.abc import Sequence

import numpy as np

from sortweave._checks import check_choice, check_int
from sortweave._errors import UserTypeError, UserValueError
from sortweave.graphs._arrays import Array
from sortweave.graphs._graph import Graph
from sortweave.graphs._offsets import Offsets, steps_within

_NUMPY_PAD_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def grid(shape: Sequence[int], *, power: int = 1) -> Graph:
    """Join each point of a lattice to those within Manhattan distance `power`, itself included.

    Args:
        shape: The lattice's size along each of its axes. Nodes are numbered row by row.
        power: In two dimensions, 1, 2 and 3 give an inner node 5, 13 and 25 neighbours.
    """
    shape = _checked_shape(shape)
    power = check_int("power", power, 0)
    unit = np.eye(len(shape), dtype=np.int64)
    steps = steps_within(np.concatenate([unit, -unit]), power)
    nodes = _padded_nodes(shape, np.full((len(shape), 2), power), "zeros")
    return _slide(shape, nodes, _points(shape) + power, steps, plain_steps=True)


def window(
    shape: Sequence[int],
    kernel_size: int | Sequence[int],
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | str = 0,
    dilation: int | Sequence[int] = 1,
    padding_mode: str = "zeros",
) -> Graph:
    """The support of a convolution: an edge from each input to every output that reads it.

    Args:
        shape: The input's size along each of its axes. Sources and targets are numbered row by
            row, so `x.flatten(2)` is the layer's input.
        kernel_size, stride, padding, dilation, padding_mode: As for `torch.nn.Conv2d`.
    """
    shape = _checked_shape(shape)
    kernel = _per_axis("kernel_size", kernel_size, shape, 1)
    strides = _per_axis("stride", stride, shape, 1)
    dilations = _per_axis("dilation", dilation, shape, 1)
    check_choice("padding_mode", padding_mode, ("zeros", *_NUMPY_PAD_MODES))
    reach = dilations * (kernel - 1)
    if isinstance(padding, str):
        check_choice("padding", padding, ("same", "valid"))
        if padding == "same" and (strides > 1).any():
            raise UserValueError(
                f"padding='same' needs a stride of 1; found {stride}. Give a number."
            )
        total = reach * (padding == "same")
    else:
        total = 2 * _per_axis("padding", padding, shape, 0)
    before = total // 2

    nodes = _padded_nodes(shape, np.stack([before, total - before], axis=1), padding_mode)
    if (reach >= nodes.shape).any():
        raise UserValueError(
            f"The kernel must fit in the padded input, of shape {nodes.shape}; found that it spans "
            f"{tuple((reach + 1).tolist())}. Add padding or use a smaller kernel."
        )
    out_shape = tuple(((nodes.shape - reach - 1) // strides + 1).tolist())
    plain_steps = out_shape == shape and bool((strides == 1).all()) and padding_mode == "zeros"
    centers = _points(out_shape) * strides + before
    return _slide(shape, nodes, centers, _points(tuple(kernel)) * dilations - before, plain_steps)


def _slide(
    shape: tuple[int, ...], nodes: Array, centers: Array, steps: Array, plain_steps: bool
) -> Graph:
    """Give target i an edge from the node at `centers[i] + step`, for each step."""
    read = np.stack([nodes[tuple((centers + step).T)] for step in steps], axis=1)
    targets, numbers = np.nonzero(read >= 0)
    sources = read[targets, numbers]
    size = math.prod(shape)
    graph = Graph(
        np.stack([sources, targets]), size, num_targets=len(centers), positions=_points(shape)
    )
    pairs = np.stack([graph._ids(np.stack([sources, targets])), numbers])
    graph._offsets = Offsets(pairs, len(steps), steps if plain_steps else None)
    return graph


def _points(shape: tuple[int, ...]) -> Array:
    return np.indices(shape).reshape(len(shape), -1).T


def _padded_nodes(shape: tuple[int, ...], widths: Array, mode: str) -> Array:
    """The node that each place in the padded input shows, or -1 for a zero."""
    nodes = np.arange(math.prod(shape)).reshape(shape)
    if mode == "zeros":
        return np.pad(nodes, widths, constant_values=-1)
    return np.pad(nodes, widths, _NUMPY_PAD_MODES[mode])  # type: ignore[call-overload]


def _checked_shape(shape: Sequence[int]) -> tuple[int, ...]:
    if np.ndim(shape) != 1 or not len(shape):
        raise UserTypeError(f"shape must be a tuple such as (28, 28) or (100,); found {shape!r}.")
    return tuple(check_int("Each size in shape", size) for size in shape)


def _per_axis(name: str, value: int | Sequence[int], shape: tuple[int, ...], minimum: int) -> Array:
    values = list(value) if isinstance(value, Sequence | np.ndarray) else [value] * len(shape)
    if len(values) != len(shape):
        raise UserValueError(
            f"{name} must be one number, or one for each axis of {shape}; found {value!r}."
        )
    return np.array([check_int(name, each, minimum) for each in values])
