"""Finding a data set by its name, and cutting it to a run's needs."""

import os
from dataclasses import replace
from pathlib import Path

from sortweave._checks import check_fraction, check_int, check_positive, suggestion
from sortweave.data import _cifar, _mnist
from sortweave.data._dataset import Dataset, at_most, divided, scrambled, thinned
from sortweave.data._downloads import data_root
from sortweave.data._npz import load_npz

NAMES = ("digits", *_mnist.SOURCES, *_cifar.SOURCES)


def load(
    name: str | os.PathLike[str] | Dataset = "digits",
    *,
    scramble: bool = False,
    keep_nodes: float = 1.0,
    validation: float = 0.0,
    train_limit: int | None = None,
    test_limit: int | None = None,
    download: bool = True,
) -> Dataset:
    """Load a data set. Built-in images come channels first, with values from 0 to 1.

    Every split and permutation here is fixed: no seed changes it.

    Args:
        name: "digits" (needs no download), "mnist", "fashion-mnist", "cifar10", "cifar100", the
            path of an NPZ file, or a `Dataset` to apply the other options to.
        scramble: Move the pixels by one permutation, the same in every image.
        keep_nodes: Keep this fraction of the pixels or nodes, the same in every sample, chosen at
            random. Below 1, samples have shape (channels, nodes).
        validation: The fraction of the training samples to hold out, stratified by class.
        train_limit, test_limit: Keep at most this many samples, stratified by class.
        download: Fetch missing files into `SORTWEAVE_DATA`, or else the user's cache folder.
    """
    check_fraction("validation", validation)
    check_positive("keep_nodes", keep_nodes, maximum=1)
    for option, limit in [("train_limit", train_limit), ("test_limit", test_limit)]:
        if limit is not None:
            check_int(option, limit)
    dataset = name if isinstance(name, Dataset) else _read(os.fspath(name), download)
    train, held = dataset.train, dataset.validation
    if validation:
        train, held = divided(train, validation, "validation")
    dataset = replace(
        dataset,
        train=at_most(train, train_limit),
        validation=held,
        test=at_most(dataset.test, test_limit),
    )
    dataset = thinned(dataset, keep_nodes) if keep_nodes < 1 else dataset
    return scrambled(dataset) if scramble else dataset


def _read(name: str, download: bool) -> Dataset:
    if name == "digits":
        from sklearn.datasets import load_digits

        digits = load_digits()
        return Dataset.from_arrays(digits.images[:, None] / 16, digits.target)
    if name in _mnist.SOURCES:
        return _mnist.load_mnist(name, data_root(), download)
    if name in _cifar.SOURCES:
        return _cifar.load_cifar(name, data_root(), download)
    if name.lower().endswith(".npz"):
        return load_npz(Path(name).expanduser())
    raise ValueError(
        f"The data set must be one of {', '.join(NAMES)}, or a file that ends in .npz; "
        f"found {name!r}.{suggestion(name, NAMES)}"
    )
