"""A data set: training, validation and test samples with their targets."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from sortweave._arrays import Array
from sortweave._checks import check_choice
from sortweave._errors import UserValueError
from sortweave._tasks import CLASSIFICATION, REGRESSION
from sortweave.data._arrays import checked_inputs, encoded_targets, for_each_sample, time_order
from sortweave.data._batches import LazySplit, Split, survey
from sortweave.data._splits import SPLITS, fixed_permutation, hold_out
from sortweave.graphs import Graph, Values, as_numbers, check_fits, check_square, subgraph

_TEST_FRACTION = 0.2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """Samples and their targets. Get one from `data.load`, `from_arrays` or `from_torch`.

    Attributes:
        train, test, validation: Each a pair `(x, y)`, or None for a missing validation split.
            `x` is float32 of shape (samples, channels, *spatial). `y` indexes `labels`, or holds
            the float32 targets of a regression.
        labels: The label that each of a model's outputs stands for; none in a regression.
        graph: The edges or positions that came with the data, if any.
        split: How samples are held out: "random", "time" or "group".
        groups: The group of each training sample, where whole groups are held out.
    """

    train: Split
    test: Split
    labels: tuple[int | str, ...]
    validation: Split | None = None
    graph: Graph | None = None
    split: str = "random"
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
        task: str | None = None,
        split: str | None = None,
        groups: Values | None = None,
        times: Values | None = None,
    ) -> "Dataset":
        """Check and convert samples and their targets. Values are taken as they are, unscaled.

        Args:
            x: Shape (samples, nodes) or (samples, channels, *spatial).
            y: For each sample, a label (an integer or a string), or numbers of any shape.
            x_test, y_test: The test set. Without one, a fixed 20% is held out.
            graph: A graph on the spatial axes, for recipes whose graph comes from the data.
            task: "classification" or "regression". By default, targets with fractions are a
                regression, and whole numbers are classes.
            split: How the test and validation samples are held out: at "random" with each class in
                proportion, the last in "time", or by "group". `groups` and `times` imply one.
            groups: The group of each sample in `x`, such as its subject.
            times: The time of each sample in `x`. Without it they are taken to be in order.
        """
        if (x_test is None) != (y_test is None):
            raise UserValueError("Give both x_test and y_test, or neither; found only one of them.")
        inputs, targets = [checked_inputs("x", x)], [y]
        if x_test is not None and y_test is not None:
            inputs.append(checked_inputs("x_test", x_test))
            targets.append(y_test)
        encoded, labels = encoded_targets(targets, task)
        return _assembled(
            list(map(Split, inputs, encoded)),
            labels,
            graph=graph,
            split=split,
            groups=groups,
            times=times,
        )

    @classmethod
    def from_torch(
        cls,
        train: torch.utils.data.Dataset[Any],
        *,
        test: torch.utils.data.Dataset[Any] | None = None,
        graph: Graph | None = None,
        task: str | None = None,
        split: str | None = None,
        groups: Values | None = None,
        times: Values | None = None,
    ) -> "Dataset":
        """Take torch data sets of pairs `(x, y)`, whose inputs are then read a batch at a time.

        One pass checks the samples, and keeps only their targets and checksums. A model gets
        float32 batches in the shape that a `DataLoader` would give. The other arguments are those
        of `from_arrays`.
        """
        sources = {"train": train} if test is None else {"train": train, "test": test}
        inputs, targets = zip(*map(survey, sources, sources.values()), strict=True)
        encoded, labels = encoded_targets(targets, task)
        parts: list[Split] = list(map(LazySplit, inputs, encoded))
        return _assembled(parts, labels, graph=graph, split=split, groups=groups, times=times)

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

    @property
    def target_shape(self) -> tuple[int, ...]:
        return tuple(self.train.y.shape[1:])

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}={split.size}" for name, split in self.splits.items())
        goal = f"classes={self.classes}" if self.labels else f"target_shape={self.target_shape}"
        return f"Dataset({sizes}, input_shape={self.input_shape}, {goal})"


def _assembled(
    parts: list[Split],
    labels: tuple[int | str, ...],
    *,
    graph: Graph | None,
    split: str | None,
    groups: Values | None,
    times: Values | None,
) -> Dataset:
    """`parts` are the training samples, and the test samples if there are any."""
    train, test = parts[0], parts[-1]
    for suffix, part in zip(("", "_test"), parts, strict=False):
        if part.size != part.x.shape[0]:
            raise UserValueError(
                f"y{suffix} must have a label for each of the {part.x.shape[0]} samples in "
                f"x{suffix}; found {part.size}."
            )
    if train.x.shape[1:] != test.x.shape[1:]:
        raise UserValueError(
            f"Test samples must have the training samples' shape, {tuple(train.x.shape[1:])}; "
            f"found {tuple(test.x.shape[1:])}."
        )
    if graph is not None:
        check_fits(graph, tuple(train.x.shape[1:]))
    split = _chosen_split(split, groups is not None, times is not None)
    if times is not None:
        train = train.rows(time_order(for_each_sample("times", times, train.size)))
    members = None if groups is None else for_each_sample("groups", groups, train.size)
    data = Dataset(train=train, test=test, labels=labels, graph=graph, split=split, groups=members)
    return with_held_out(data, _TEST_FRACTION, "test") if len(parts) == 1 else data


def _chosen_split(split: str | None, has_groups: bool, has_times: bool) -> str:
    split = split or ("group" if has_groups else "time" if has_times else "random")
    check_choice("split", split, SPLITS)
    if split == "group" and not has_groups:
        raise UserValueError("A split by group needs `groups`, one for each sample; found none.")
    for given, how in [(has_groups, "group"), (has_times, "time")]:
        if given and split != how:
            raise UserValueError(
                f"{how}s are for a split by {how}; found {split!r}. Leave them out."
            )
    return split


def with_held_out(data: Dataset, fraction: float, purpose: str) -> Dataset:
    """Some training samples become the "test" or the "validation" split."""
    size = data.train.size
    if not 0 < (count := round(fraction * size)) < size:
        raise UserValueError(
            f"Holding out {fraction:.2%} of {size} samples must leave some on both sides; "
            f"found {count} {purpose} and {size - count} training samples."
        )
    kept, held = hold_out(size, fraction, data.split, None, _classes(data.train), data.groups)
    splits: dict[str, Any] = {purpose: data.train.rows(held)}
    return replace(_with_training_rows(data, kept), **splits)


def limited(data: Dataset, train_limit: int | None, test_limit: int | None) -> Dataset:
    def some(split: Split, limit: int | None) -> Array | slice:
        if limit is None or limit >= split.size:
            return slice(None)
        rows = hold_out(split.size, limit / split.size, "random", None, _classes(split))[1]
        return np.sort(rows) if data.split == "time" else rows

    data = _with_training_rows(data, some(data.train, train_limit))
    return replace(data, test=data.test.rows(some(data.test, test_limit)))


def _classes(split: Split) -> Array | None:
    return None if split.y.is_floating_point() else split.y.numpy()


def _with_training_rows(data: Dataset, rows: Array | slice) -> Dataset:
    groups = None if data.groups is None else data.groups[rows]
    return replace(data, train=data.train.rows(rows), groups=groups)


def as_regression(data: Dataset) -> Dataset:
    """Classes that are numbers become amounts."""
    amounts = torch.tensor(as_numbers("The targets of a regression", np.array(data.labels))).float()
    splits: dict[str, Any] = {n: s._replace(y=amounts[s.y]) for n, s in data.splits.items()}
    return replace(data, labels=(), **splits)


def scrambled(dataset: Dataset) -> Dataset:
    """Move the nodes by one fixed permutation."""
    nodes = fixed_permutation(math.prod(dataset.input_shape[1:]))
    return _with_nodes(dataset, nodes, dataset.input_shape)


def thinned(dataset: Dataset, fraction: float) -> Dataset:
    """Keep a fixed, random fraction of the nodes, in their order."""
    size = math.prod(dataset.input_shape[1:])
    kept = np.sort(fixed_permutation(size)[: max(1, round(fraction * size))])
    return _with_nodes(dataset, kept, (dataset.input_shape[0], len(kept)))


def _with_nodes(dataset: Dataset, nodes: Array, shape: tuple[int, ...]) -> Dataset:
    """A node's channels, edges and name go with it."""

    def moved(split: Split) -> Split:
        if isinstance(split, LazySplit):
            raise UserValueError(
                "scramble and keep_nodes are for data in memory; found a torch data set. Move or "
                "drop the nodes in its __getitem__."
            )
        return Split(split.x.flatten(2)[:, :, nodes].reshape(-1, *shape), split.y)

    graph = dataset.graph
    if graph is not None:
        check_square(graph, "Scrambling or dropping nodes")
        graph = subgraph(graph, nodes, graph.names and [graph.names[node] for node in nodes])
    splits: dict[str, Any] = {name: moved(split) for name, split in dataset.splits.items()}
    return replace(dataset, graph=graph, **splits)
