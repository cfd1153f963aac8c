import numpy as np
import pytest
import torch

from sortweave import data, graphs

X, Y = np.arange(60.0).reshape(20, 3), np.arange(20) % 2


def rows(split):
    return {tuple(sample.flatten().tolist()) for sample in split.x}


def test_the_digits_split_is_fixed_stratified_and_shuffled():
    digits = data.load()
    assert repr(digits) == "Dataset(train=1438, test=359, input_shape=(1, 8, 8), classes=10)"
    in_test = digits.test.y.bincount()
    assert ((in_test - 0.2 * (in_test + digits.train.y.bincount())).abs() <= 1).all()
    assert not rows(digits.train) & rows(digits.test)
    assert (digits.train.x.min(), digits.train.x.max()) == (0, 1)
    assert digits.test.y[:12].tolist() == [2, 8, 2, 6, 6, 7, 1, 9, 8, 5, 2, 8]


def test_validation_comes_out_of_the_training_samples():
    whole, split = data.load(), data.load(validation=0.25)
    assert len(split.validation.y) == 360
    assert rows(split.train) | rows(split.validation) == rows(whole.train)
    assert not rows(split.train) & rows(split.validation)
    assert torch.equal(split.test.x, whole.test.x)


def test_limits_keep_every_class():
    small = data.load(train_limit=50, test_limit=10)
    assert small.train.y.bincount().tolist() == [5] * 10
    assert sorted(small.test.y.tolist()) == list(range(10))


def test_scrambling_is_one_permutation_that_channels_and_the_graph_follow():
    x = np.arange(10 * 2 * 12).reshape(10, 2, 3, 4)
    whole = data.Dataset.from_arrays(x, np.arange(10) % 2, graph=graphs.grid((3, 4)))
    plain, mixed = (data.load(whole, validation=0.25, scramble=s) for s in (False, True))
    order = (mixed.train.x[0, 0].flatten() % 12).long()
    assert order.tolist() == [6, 11, 4, 10, 2, 8, 1, 7, 9, 3, 0, 5]
    for name in ("train", "validation", "test"):
        before, after = getattr(plain, name).x, getattr(mixed, name).x
        assert torch.equal(after.flatten(2), before.flatten(2)[..., order])
    assert graphs.Graph(order[mixed.graph.edge_index], 12) == plain.graph
    assert torch.equal(mixed.graph.positions, plain.graph.positions[order])


def test_an_npz_with_its_own_test_set_labels_and_graph(tmp_path):
    names = np.array(["tap", "007"])[Y]
    graph = {"edge_index": [[0], [1]], "positions": np.eye(3)}
    np.savez(tmp_path / "a.npz", X_train=X, y_train=names, X_test=X[:3], y_test=names[:3], **graph)
    dataset = data.load(tmp_path / "a.npz")
    assert dataset.labels == ("007", "tap")
    assert dataset.test.y.tolist() == [1, 0, 1]
    assert dataset.train.x.tolist() == X[:, None].tolist()
    assert dataset.graph.edge_index.tolist() == [[0], [1]]


@pytest.mark.parametrize("y", [5 * Y - 1, 5.0 * Y[:, None] - 1])
def test_an_npz_without_a_test_set_is_split(tmp_path, y):
    np.savez_compressed(tmp_path / "a.npz", x=X, y=y, notes=np.array([{}]))
    dataset = data.load(tmp_path / "a.npz")
    assert dataset.labels == (-1, 4)
    assert dataset.test.y.bincount().tolist() == [2, 2]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data": X, "target": Y}, "arrays x and y.*found data, target"),
        ({"x": X, "y": Y, "x_test": X}, "found x, y, x_test"),
        ({"x": X, "X": X, "y": Y}, "two arrays are named 'X'"),
        ({"x": X, "y": Y[:5]}, "each of the 20 samples in x; found 5"),
        ({"x": X, "y": Y * 0}, r"at least 2 classes; found only \[0\]"),
        ({"x": X, "y": Y / 2}, "found 0.5 at index 1"),
        ({"x": X, "y": np.eye(2)[Y]}, r"argmax\(1\)"),
        ({"x": np.where(X == 7, np.nan, X), "y": Y}, r"found nan at index \(2, 1\)"),
        ({"x": X.astype(str), "y": Y}, "real numbers"),
        ({"x": X.astype(object), "y": Y}, "Pickles are never loaded"),
        ({"x": np.zeros((20, 8, 8, 3)), "y": Y}, "channels first"),
        ({"x": X[:2], "y": Y[:2]}, "found 0 test and 2 training"),
        ({"x": X, "y": Y, "edge_index": [[0], [3]]}, "from 0 to 2; found 3"),
        (
            {"x_train": X, "y_train": Y, "x_test": X[:, :2], "y_test": Y},
            r"\(1, 3\); found \(1, 2\)",
        ),
        ({"x_train": X, "y_train": Y, "x_test": X, "y_test": Y + 1}, r"found \[2\]"),
    ],
)
def test_bad_arrays(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(ValueError, match=rf"a\.npz.*{message}"):
        data.load(tmp_path / "a.npz")


def test_bad_files_and_names(tmp_path):
    path = tmp_path / "a.npz"
    with pytest.raises(ValueError, match="found no file"):
        data.load(path)
    np.savez(path, x=X, y=Y)
    whole = path.read_bytes()
    for content in (whole[:200], whole[:300] + b"!" + whole[301:]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut short or damaged"):
            data.load(path)
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="NPZ archive; found b'a,b"):
        data.load(path)
    with pytest.raises(ValueError, match="Did you mean 'cifar10'"):
        data.load("cifar-10")


def test_a_share_of_the_nodes_keeps_its_values_and_its_graph():
    x = torch.arange(20.0).view(4, 5).expand(10, 2, 4, 5)
    whole = data.Dataset.from_arrays(x, torch.arange(10) % 2, graph=graphs.grid((4, 5)))
    half = data.load(whole, keep_nodes=0.5, scramble=True)
    assert half.input_shape == (2, 10)
    assert torch.equal(half.test.x[0], half.train.x[0])
    assert (half.graph.positions @ torch.tensor([5.0, 1]).double()).tolist() == half.train.x[
        0, 0
    ].tolist()
    with pytest.raises(ValueError, match="keep_nodes must be above 0 and at most 1"):
        data.load(whole, keep_nodes=50)
