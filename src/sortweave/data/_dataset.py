"""A data set: training, validation and test samples with their labels."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sortweave._tasks import CLASSIFICATION, REGRESSION
from sortweave.data._splits import fixed_permutation, hold_out
from sortweave.graphs import (
    Array,
    Graph,
    Values,
    as_numbers,
    check_finite,
    check_fits,
    check_square,
    subgraph,
)

_TEST_FRACTION = 0.2


class Split(NamedTuple):
    x: Tensor  # float32, (samples, channels, *spatial)
    y: Tensor  # int64, (samples,), positions in the data set's labels

    @property
    def size(self) -> int:
        return len(self.y)

    def rows(self, indices: Array | slice) -> "Split":
        return Split(self.x[indices], self.y[indices])

    def batch(self, indices: Tensor) -> "Split":
        return Split(self.x.index_select(0, indices), self.y.index_select(0, indices))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """Labelled samples. Get one from `data.load` or `Dataset.from_arrays`.

    Attributes:
        train, test, validation: Each a pair `(x, y)`, or None for a missing validation split.
            `x` is float32 of shape (samples, channels, *spatial), and `y` indexes `labels`.
        labels: The label that each of a model's outputs stands for.
        graph: The edges or positions that came with the data, if any.
        groups: The group of each training sample, where whole groups are held out.
    """

    train: Split
    test: Split
    labels: tuple[int | str, ...]
    validation: Split | None = None
    graph: Graph | None = None
    groups: Array | None = None

    @classmethod
    def from_arrays(
        cls,
        x: Values,
        y: Values,
        *,
        x_test: Values | None = None,
        y_test: Values | None = None,
        graph: Graph | None = None,
    ) -> "Dataset":
        """Check and convert samples and their labels. Values are taken as they are, unscaled.

        Args:
            x: Shape (samples, nodes) or (samples, channels, *spatial).
            y: An integer or a string for each sample.
            x_test, y_test: The test set. Without one, a fixed, stratified 20% is held out.
            graph: A graph on the spatial axes, for recipes whose graph comes from the data.
        """
        if (x_test is None) != (y_test is None):
            raise ValueError("Give both x_test and y_test, or neither; found only one of them.")
        inputs, names = _checked_pair("x", x, "y", y)
        if x_test is not None and y_test is not None:
            test_inputs, test_names = _checked_pair("x_test", x_test, "y_test", y_test)
            _check_alike(inputs, names, test_inputs, test_names)
        labels, classes = np.unique(names, return_inverse=True)
        if len(labels) < 2:
            raise ValueError(f"y must hold at least 2 classes; found only {labels.tolist()}.")
        train = Split(inputs, torch.from_numpy(classes))
        if x_test is None:
            train, test = divided(train, _TEST_FRACTION, "test")
        else:
            test = Split(test_inputs, torch.from_numpy(np.searchsorted(labels, test_names)))
        if graph is not None:
            check_fits(graph, tuple(inputs.shape[1:]))
        return cls(train=train, test=test, labels=tuple(labels.tolist()), graph=graph)

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.labels else REGRESSION

    @property
    def splits(self) -> dict[str, Split]:
        named = {"train": self.train, "validation": self.validation, "test": self.test}
        return {name: split for name, split in named.items() if split is not None}

    @property
    def input_shape(self) -> tuple[int, ...]:
        return tuple(self.train.x.shape[1:])

    @property
    def classes(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}={split.size}" for name, split in self.splits.items())
        return f"Dataset({sizes}, input_shape={self.input_shape}, classes={self.classes})"


def divided(split: Split, fraction: float, purpose: str) -> tuple[Split, Split]:
    if not 0 < (count := round(fraction * split.size)) < split.size:
        raise ValueError(
            f"Holding out {fraction:.2%} of {len(split.y)} samples must leave some on both sides; "
            f"found {count} {purpose} and {split.size - count} training samples."
        )
    kept, held = hold_out(split.size, fraction, "random", None, split.y.numpy())
    return split.rows(kept), split.rows(held)


def at_most(split: Split, limit: int | None) -> Split:
    if limit is None or limit >= len(split.y):
        return split
    return divided(split, limit / split.size, "kept")[1]


def scrambled(dataset: Dataset) -> Dataset:
    """Move the nodes by one fixed permutation."""
    return _with_nodes(
        dataset, fixed_permutation(dataset.train.x[0, 0].numel()), dataset.input_shape
    )


def thinned(dataset: Dataset, fraction: float) -> Dataset:
    """Keep a fixed, random fraction of the nodes, in their order."""
    size = dataset.train.x[0, 0].numel()
    kept = np.sort(fixed_permutation(size)[: max(1, round(fraction * size))])
    return _with_nodes(dataset, kept, (dataset.input_shape[0], len(kept)))


def _with_nodes(dataset: Dataset, nodes: Array, shape: tuple[int, ...]) -> Dataset:
    """A node's channels, edges and name go with it."""

    def moved(split: Split) -> Split:
        return Split(split.x.flatten(2)[:, :, nodes].reshape(-1, *shape), split.y)

    graph = dataset.graph
    if graph is not None:
        check_square(graph, "Scrambling or dropping nodes")
        graph = subgraph(graph, nodes, graph.names and [graph.names[node] for node in nodes])
    splits: dict[str, Any] = {name: moved(split) for name, split in dataset.splits.items()}
    return replace(dataset, graph=graph, **splits)


def _checked_pair(x_name: str, x: Values, y_name: str, y: Values) -> tuple[Tensor, Array]:
    values = as_numbers(x_name, x)
    if not 2 <= values.ndim <= 5 or not values.size:
        raise ValueError(
            f"{x_name} must have shape (samples, nodes) or (samples, channels, *spatial), with at "
            f"most three spatial axes; found {values.shape}."
        )
    if values.ndim == 4 and values.shape[3] in (1, 3) and values.shape[1] == values.shape[2] > 4:
        raise ValueError(
            f"{x_name} must have its channels first, (samples, channels, height, width); found "
            f"{values.shape}. Reorder it with {x_name}.transpose(0, 3, 1, 2)."
        )
    with np.errstate(over="ignore"):
        values = np.require(values, np.float32, ["C", "W"])
    check_finite(x_name, values)
    labels = _checked_labels(y_name, y)
    if len(labels) != len(values):
        raise ValueError(
            f"{y_name} must have a label for each of the {len(values)} samples in {x_name}; "
            f"found {len(labels)}."
        )
    return torch.from_numpy(values[:, None] if values.ndim == 2 else values), labels


def _checked_labels(name: str, y: Values) -> Array:
    labels = np.asarray(y.cpu() if isinstance(y, Tensor) else y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        remedy = f" For one-hot rows, use {name}.argmax(1)." * (labels.ndim == 2)
        raise ValueError(f"{name} must have shape (samples,); found {labels.shape}.{remedy}")
    if labels.dtype.kind == "S":
        return np.char.decode(labels, "utf-8")
    if labels.dtype.kind in "UO" and all(isinstance(label, str) for label in labels):
        return labels.astype(str)
    labels = as_numbers(name, labels)
    check_finite(name, labels)
    if (fractional := labels % 1 != 0).any():
        raise ValueError(
            f"{name} must hold class labels, as integers or strings; found "
            f"{labels[fractional][0]} at index {fractional.argmax()}."
        )
    return labels.astype(np.int64)


def _check_alike(x: Tensor, y: Array, x_test: Tensor, y_test: Array) -> None:
    if x.shape[1:] != x_test.shape[1:]:
        raise ValueError(
            f"Test samples must have the training samples' shape, {tuple(x.shape[1:])}; "
            f"found {tuple(x_test.shape[1:])}."
        )
    if unseen := sorted(set(y_test.tolist()) - set(y.tolist())):
        raise ValueError(
            f"Each label in y_test must be among the training labels, such as {y[0].item()!r}; "
            f"found {unseen[:5]}, which are not."
        )
