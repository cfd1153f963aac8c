"""CIFAR-10 and CIFAR-100, in their binary layout (the other official one is a pickle)."""

import tarfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from sortweave._files import write_atomically
from sortweave.data._batches import Split
from sortweave.data._dataset import Dataset
from sortweave.data._downloads import Download, fetch
from sortweave.data._images import damaged, image_split

_PIXELS = 3 * 32 * 32


class _Layout(NamedTuple):
    folder: str
    train: tuple[str, ...]
    test: str
    label_bytes: int  # the last one is the fine label
    classes: int


_LAYOUTS = {
    "cifar10": _Layout(
        "cifar-10-batches-bin",
        tuple(f"data_batch_{number}.bin" for number in range(1, 6)),
        "test_batch.bin",
        label_bytes=1,
        classes=10,
    ),
    "cifar100": _Layout("cifar-100-binary", ("train.bin",), "test.bin", label_bytes=2, classes=100),
}
_ADDRESSES = ("https://www.cs.toronto.edu/~kriz/",)
SOURCES = {
    "cifar10": Download(
        _ADDRESSES,
        {
            "cifar-10-binary.tar.gz": (
                "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"
            )
        },
    ),
    "cifar100": Download(
        _ADDRESSES,
        {
            "cifar-100-binary.tar.gz": (
                "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"
            )
        },
    ),
}


def load_cifar(name: str, root: Path, download: bool) -> Dataset:
    layout = _LAYOUTS[name]
    members = [f"{layout.folder}/{file}" for file in (*layout.train, layout.test)]
    if missing := {member for member in members if not (root / member).exists()}:
        (archive,) = SOURCES[name].sha256
        if not (root / archive).exists():
            fetch(SOURCES[name], [archive], root, download)
        _extract(root / archive, missing)
    *batches, test = (_read_batch(root / member, layout) for member in members)
    train = Split(*map(torch.cat, zip(*batches, strict=True)))
    return Dataset(train=train, test=test, labels=tuple(range(layout.classes)))


def _extract(archive: Path, wanted: set[str]) -> None:
    """Write the wanted members beside the archive. No other name in it is ever used as a path."""
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.name in wanted and (file := tar.extractfile(member)):
                    write_atomically(archive.parent / member.name, file.read())
                    wanted = wanted - {member.name}
    except (tarfile.TarError, EOFError, zlib.error) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise damaged(archive, "a whole tar.gz archive", f"a broken one ({reason})") from None
    if wanted:
        raise damaged(archive, f"the binary version, with {min(wanted)}", "no such member")


def _read_batch(path: Path, layout: _Layout) -> Split:
    content = np.fromfile(path, np.uint8)
    record = layout.label_bytes + _PIXELS
    if not len(content) or len(content) % record:
        raise damaged(path, f"whole records of {record:,} bytes", f"{len(content):,} bytes")
    records = content.reshape(-1, record)
    pixels = records[:, layout.label_bytes :].reshape(-1, 3, 32, 32)
    return image_split(pixels, records[:, layout.label_bytes - 1], layout.classes, path)
