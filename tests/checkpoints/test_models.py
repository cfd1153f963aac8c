import copy

import numpy as np
import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

import sortweave
from sortweave import graphs, models, nn
from sortweave.checkpoints import _container
from tests.helpers import FIXTURES, assert_same_weights

NAMED = graphs.Graph([[0, 1, 2], [1, 2, 0]], 3, names=["a", "NA", "é"], positions=np.eye(3))
BUILT_IN = {
    "vgg": lambda: models.VGG13(width=0.05, owa_position=np.int64(2), owa_order="median"),
    "vgg channels-last": lambda: models.VGG13(width=0.05).to(memory_format=torch.channels_last),
    "named graph": lambda: models.MNISTNet((2, 3), graph=NAMED, constraint="simplex").double(),
    "circulant": lambda: models.MNISTNet((1, 4, 4), graph=graphs.grid((4, 4)), init="circulant"),
    "dense": lambda: models.MNISTNet(first="dense").bfloat16(),
    "cifar": lambda: models.CIFARNet((3, 8, 8), maps=4, support="grid", learn_scheme=False),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new" / "model.safetensors"


def own_model(graph, out_channels=2):
    return torch.nn.Sequential(
        nn.ReceptiveGraphConv(graph, 1, out_channels), nn.OWA(out_channels, 1)
    )


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_network_reloads_by_itself(name, path):
    model = BUILT_IN[name]().eval()
    sortweave.save(model, path)
    random_state = torch.get_rng_state()
    loaded = sortweave.load(path)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert repr(loaded) == repr(model)
    assert_same_weights(loaded, model)
    x = torch.rand(2, *model.input_shape).to(model.output.weight)
    assert_close(loaded(x), model(x))


def test_names_positions_and_frozen_flags_come_back(path):
    model = BUILT_IN["named graph"]()
    nn.freeze_schemes(model)
    sortweave.save(model, path)
    layer = sortweave.load(path).first
    assert layer.graph.names == NAMED.names
    assert torch.equal(layer.graph.positions, NAMED.positions)
    assert (layer.scheme.requires_grad, layer.weight.requires_grad) == (False, True)


def test_a_users_model_is_filled_with_its_graph(path):
    saved = own_model(NAMED)
    sortweave.save(saved, path)
    with pytest.raises(ValueError, match=r"Sequential.*load\(path, model\)"):
        sortweave.load(path)
    loaded = sortweave.load(path, own_model(graphs.grid((3,), power=0)))
    x = torch.randn(4, 1, 3)
    assert torch.equal(loaded(x), saved(x))


def test_shared_weights_are_saved(path):
    layer = torch.nn.Linear(2, 2)
    sortweave.save(torch.nn.Sequential(layer, layer), path)
    untied = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    assert torch.equal(sortweave.load(path, untied)[1].weight, layer.weight)


def test_a_network_with_a_users_order_function_needs_their_model(path):
    model = models.VGG13(width=0.05, owa_position=1, owa_order=lambda x: x.std((2, 3)))
    sortweave.save(model, path)
    with pytest.raises(ValueError, match="needs your own code"):
        sortweave.load(path)


def test_a_model_that_does_not_fit_is_left_as_it_was(path):
    sortweave.save(own_model(NAMED), path)
    wider = own_model(NAMED, out_channels=5)
    before = copy.deepcopy(wider)
    with pytest.raises(
        ValueError, match=r"'0.weight', expected shape \(5, 1, 1\); found shape \(2"
    ):
        sortweave.load(path, wider)
    assert_same_weights(wider, before)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-1], "cut short"),
        (lambda content: b"", "cut short"),
        (lambda content: b"PK\x03\x04 a pickle in a zip", "not safetensors"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (lambda content: content.replace(b"simplex", b"Simplex"), "checksum"),
        (
            lambda content: content.replace(b'version\\": 1', b'version\\": 9'),
            "9, above 1. Upgrade",
        ),
        (lambda content: safetensors.torch.save({"a": torch.ones(1)}), "plain safetensors"),
    ],
)
def test_damaged_and_foreign_files(path, spoil, message):
    sortweave.save(BUILT_IN["named graph"](), path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=f"Expected a sortweave model in .*found .*{message}"):
        sortweave.load(path)


def test_a_name_in_a_file_is_never_imported(path):
    network = {"name": "this:s", "arguments": {}, "graphs": {}}
    _container.write_tensors(path, "model", {}, {"network": network})
    with pytest.raises(ValueError, match=r"one of the networks.*found 'this:s'"):
        sortweave.load(path)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    sortweave.save(own_model(NAMED), path)
    before = path.read_bytes()

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.safetensors"):
        sortweave.save(own_model(NAMED), path)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: before}


def test_format_version_1_still_loads():
    model = sortweave.load(FIXTURES / "v1" / "finished" / "model.safetensors")
    x = torch.linspace(0, 1, 64).view(1, 1, 8, 8)
    assert model(x)[0, :3].tolist() == pytest.approx([0.29692, 0.46878, -0.35191], abs=1e-4)
