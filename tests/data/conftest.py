import gzip
import io
import struct
import tarfile

import numpy as np
import pytest


@pytest.fixture
def mnist_files():
    """Four tiny files in the official layout; image n is filled with 51 * n."""

    def idx(array):
        header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
        return gzip.compress(header + array.astype(np.uint8).tobytes())

    files = {}
    for part, count in [("train", 6), ("t10k", 2)]:
        images = 51 * np.arange(count)[:, None, None] * np.ones((28, 28))
        files[f"{part}-images-idx3-ubyte.gz"] = idx(images)
        files[f"{part}-labels-idx1-ubyte.gz"] = idx(9 - np.arange(count))
    return files


@pytest.fixture
def cifar100_archive():
    """Coarse label 3, fine label 77, and a lone green pixel in row 0, column 2."""
    record = bytearray([3, 77]) + bytearray(3072)
    record[2 + 1024 + 2] = 255
    members = {
        "cifar-100-binary/train.bin": 4 * record,
        "cifar-100-binary/test.bin": record,
        "../stray.txt": b"never written",
    }
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return archive.getvalue()
