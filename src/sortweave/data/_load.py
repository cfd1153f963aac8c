"""Finding a data set by its name, and cutting it to a run's needs."""

import os
from pathlib import Path

from sortweave._checks import check_choice, check_fraction, check_int, check_positive, suggestion
from sortweave._errors import UserValueError
from sortweave._placement import cpu_by_default
from sortweave._tasks import CLASSIFICATION, REGRESSION
from sortweave.data import _cifar, _mnist
from sortweave.data._dataset import (
    Dataset,
    as_regression,
    limited,
    scrambled,
    thinned,
    with_held_out,
)
from sortweave.data._downloads import data_root
from sortweave.data._npz import load_npz
from sortweave.data._splits import SPLITS

NAMES = ("digits", *_mnist.SOURCES, *_cifar.SOURCES)


@cpu_by_default()
def load(
    name: str | os.PathLike[str] | Dataset = "digits",
    *,
    scramble: bool = False,
    keep_nodes: float = 1.0,
    validation: float = 0.0,
    train_limit: int | None = None,
    test_limit: int | None = None,
    download: bool = True,
    task: str | None = None,
    split: str | None = None,
) -> Dataset:
    """Load a data set. Built-in images come channels first, with values from 0 to 1.

    Every split and permutation here is fixed: no seed changes it.

    Args:
        name: "digits" (needs no download), "mnist", "fashion-mnist", "cifar10", "cifar100", the
            path of an NPZ file, or a `Dataset` to apply the other options to.
        scramble: Move the pixels by one permutation, the same in every image.
        keep_nodes: Keep this fraction of the pixels or nodes, the same in every sample, chosen at
            random. Below 1, samples have shape (channels, nodes).
        validation: The fraction of the training samples to hold out, as the test samples were.
        train_limit, test_limit: Keep at most this many samples, stratified by class.
        download: Fetch missing files into `SORTWEAVE_DATA`, or else the user's cache folder.
        task, split: As in `Dataset.from_arrays`. An NPZ file may hold `groups` or `times`.
    """
    check_fraction("validation", validation)
    check_positive("keep_nodes", keep_nodes, maximum=1)
    for option, limit in [("train_limit", train_limit), ("test_limit", test_limit)]:
        if limit is not None:
            check_int(option, limit)
    check_choice("task", task, (None, CLASSIFICATION, REGRESSION))
    check_choice("split", split, (None, *SPLITS))
    dataset = name if isinstance(name, Dataset) else _read(os.fspath(name), download, task, split)
    if task == REGRESSION and dataset.labels:
        dataset = as_regression(dataset)
    for key, wanted in [("task", task), ("split", split)]:
        if wanted not in (None, found := getattr(dataset, key)):
            raise UserValueError(
                f"Expected data whose {key} is {wanted!r}; found {found!r}. Choose it where the "
                f"data set is made, as in Dataset.from_arrays(x, y, {key}={wanted!r})."
            )
    if validation:
        dataset = with_held_out(dataset, validation, "validation")
    dataset = limited(dataset, train_limit, test_limit)
    dataset = thinned(dataset, keep_nodes) if keep_nodes < 1 else dataset
    return scrambled(dataset) if scramble else dataset


def _read(name: str, download: bool, task: str | None, split: str | None) -> Dataset:
    if name == "digits":
        from sklearn.datasets import load_digits

        digits = load_digits()
        return Dataset.from_arrays(digits.images[:, None] / 16, digits.target)
    if name in _mnist.SOURCES:
        return _mnist.load_mnist(name, data_root(), download)
    if name in _cifar.SOURCES:
        return _cifar.load_cifar(name, data_root(), download)
    if name.lower().endswith(".npz"):
        return load_npz(Path(name).expanduser(), task, split)
    raise UserValueError(
        f"The data set must be one of {', '.join(NAMES)}, or a file that ends in .npz; "
        f"found {name!r}.{suggestion(name, NAMES)}"
    )
