import gzip

import pytest
import torch

from sortweave import data


def place(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist"])
@pytest.mark.parametrize("form", ["zipped", "unzipped", "unzipped under the same name"])
def test_idx_files(data_root, mnist_files, name, form):
    if form != "zipped":
        cut = ".gz" if form == "unzipped" else ""
        mnist_files = {n.removesuffix(cut): gzip.decompress(c) for n, c in mnist_files.items()}
    place(data_root / name, mnist_files)
    dataset = data.load(name)
    assert dataset.input_shape == (1, 28, 28)
    assert dataset.train.x[:, 0, 0, 0].tolist() == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1])
    assert dataset.test.y.tolist() == [9, 8]


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("images-idx3", lambda c: c[:-20], "a whole gzip file; found a broken one"),
        ("images-idx3", lambda c: gzip.decompress(c)[:-4], "4,704 bytes of data; found 4,700"),
        ("images-idx3", lambda c: b"<html>Sign in</html>", "IDX header.*found b'<html>"),
        ("images-idx3", lambda c: b"", "IDX header.*found b''"),
        ("labels-idx1", lambda c: gzip.decompress(c)[:-1] + b"\x20", "from 0 to 9; found 32"),
        ("labels-idx1", lambda c: b"\0\0\x08\x01\0\0\0\x01\x05", "6 labels.*found 1"),
    ],
)
def test_bad_idx_files_are_named_and_kept(data_root, mnist_files, name, spoil, message):
    name = f"train-{name}-ubyte.gz"
    mnist_files[name] = spoil(mnist_files[name])
    place(data_root / "mnist", mnist_files)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        data.load("mnist")
    assert (data_root / "mnist" / name).read_bytes() == mnist_files[name]


def test_a_cifar_archive_gives_fine_labels_and_only_its_batches(data_root, cifar100_archive):
    place(data_root, {"cifar-100-binary.tar.gz": cifar100_archive})
    dataset = data.load("cifar100")
    assert dataset.train.y.tolist() == [77] * 4
    assert dataset.test.x.nonzero().tolist() == [[0, 1, 0, 2]]
    assert dataset.classes == 100
    assert not list(data_root.parent.rglob("stray.txt"))


def test_bad_cifar_files(data_root, cifar100_archive):
    place(data_root, {"cifar-100-binary.tar.gz": cifar100_archive[:60]})
    with pytest.raises(ValueError, match=r"a whole tar\.gz archive"):
        data.load("cifar100")
    place(data_root, {"cifar-10-binary.tar.gz": cifar100_archive})
    with pytest.raises(ValueError, match=r"binary version, with .*data_batch_1\.bin"):
        data.load("cifar10")
    place(data_root / "cifar-100-binary", {"train.bin": bytes(3073), "test.bin": bytes(3074)})
    with pytest.raises(ValueError, match="records of 3,074 bytes; found 3,073"):
        data.load("cifar100")


@pytest.mark.parametrize(
    ("name", "folder", "samples", "first_labels", "means"),
    [
        ("mnist", "mnist", 60_000, [5, 0, 4, 1, 9], [0.1307]),
        ("fashion-mnist", "fashion-mnist", 60_000, [9, 0, 0, 3, 0], [0.2860]),
        ("cifar10", "cifar-10-batches-bin", 50_000, [6, 9, 9, 4, 1], [0.4914, 0.4822, 0.4465]),
    ],
)
def test_the_real_files(real_data, name, folder, samples, first_labels, means):
    real_data(folder)
    dataset = data.load(name)
    assert (len(dataset.train.y), len(dataset.test.y)) == (samples, 10_000)
    assert dataset.train.y[:5].tolist() == first_labels
    assert torch.allclose(dataset.train.x.mean((0, 2, 3)), torch.tensor(means), atol=1e-4)
