"""MNIST and Fashion-MNIST, in the IDX format."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from sortweave._arrays import Array
from sortweave.data._dataset import Dataset
from sortweave.data._downloads import Download, fetch
from sortweave.data._images import damaged, image_split

_STEMS = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


def _hashes(*sums: str) -> dict[str, str]:
    return {f"{stem}.gz": sha256 for stem, sha256 in zip(_STEMS, sums, strict=True)}


SOURCES = {
    "mnist": Download(
        (
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
        ),
        _hashes(
            "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        ),
    ),
    "fashion-mnist": Download(
        ("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",),
        _hashes(
            "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
            "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
            "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
            "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
        ),
    ),
}


def load_mnist(name: str, root: Path, download: bool) -> Dataset:
    folder = root / name
    paths = [folder / (stem if (folder / stem).is_file() else f"{stem}.gz") for stem in _STEMS]
    fetch(SOURCES[name], [path.name for path in paths if not path.exists()], folder, download)
    train, test = (
        image_split(_read_idx(images, (28, 28))[:, None], _read_idx(labels, ()), 10, labels)
        for images, labels in (paths[:2], paths[2:])
    )
    return Dataset(train=train, test=test, labels=tuple(range(10)))


def _read_idx(path: Path, sample_shape: tuple[int, ...]) -> Array:
    content = path.read_bytes()
    # Browsers unzip some downloads and keep the name, so go by the content.
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (EOFError, OSError, zlib.error) as error:
            raise damaged(path, "a whole gzip file", f"a broken one ({error})") from None
    axes = 1 + len(sample_shape)
    magic, start = bytes([0, 0, 8, axes]), 4 + 4 * axes
    if not content.startswith(magic) or len(content) < start:
        raise damaged(path, f"an IDX header that starts with {magic!r}", repr(content[:16]))
    shape = struct.unpack_from(f">{axes}I", content, 4)
    if shape[1:] != sample_shape or not shape[0]:
        raise damaged(path, f"samples of shape {sample_shape}", f"an array of shape {shape}")
    if len(content) - start != math.prod(shape):
        raise damaged(path, f"{math.prod(shape):,} bytes of data", f"{len(content) - start:,}")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)
