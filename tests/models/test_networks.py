import pytest
import torch
from torch.testing import assert_close

import sortweave
from sortweave import graphs, models, nn
from tests.helpers import with_gradients


def count(model):
    return sum(parameter.numel() for parameter in model.parameters())


def test_vgg13_has_the_papers_size():
    assert count(models.VGG13()) == 9_416_010


@pytest.mark.parametrize("position", range(1, 10))
def test_each_position_has_the_shape_in_the_papers_table(position):
    channels = [64, 64, 128, 128, 256, 256, 512, 512, 512][position - 1]
    side = [32, 16, 16, 8, 8, 4, 4, 2, 2][position - 1]
    model = models.VGG13(width=0.125, owa_position=position)
    shapes = []
    following = model.features.get_submodule(f"conv{position + 1}")
    following.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    assert model(torch.randn(2, 3, 32, 32)).shape == (2, 10)
    assert shapes == [(2, (channels + 16) // 8, side, side)]


@pytest.mark.parametrize("shape", [(1, 8, 8), (2, 28, 45), (3, 70, 64)])
def test_vgg13_takes_other_image_sizes(shape):
    assert models.VGG13(shape, 7, width=0.05)(torch.randn(2, *shape)).shape == (2, 7)


def test_resnet20_has_its_size_and_owa_widens_only_each_blocks_second_convolution():
    convolutions = 3 * 16 + 6 * 16**2 + 16 * 32 + 5 * 32**2 + 32 * 64 + 5 * 64**2
    shortcuts, norms = 16 * 32 + 32 * 64, 2 * 7 * (16 + 32 + 64)
    plain = 9 * convolutions + shortcuts + norms + 650
    assert count(models.ResNet()) == plain
    model = models.ResNet(owa_features=[4, 0, 16])
    assert count(model) == plain + 3 * (1 + 9) * (4 * 16 + 16 * 64)
    assert [m.out_channels for m in model.modules() if isinstance(m, nn.OWA)] == [20] * 3 + [80] * 3


def test_a_resnet_block_is_its_shortcut_plus_a_path_through_owa(tmp_path):
    model = models.ResNet((2, 9, 7), 3, widths=[4, 4], blocks=2, owa_features=2, owa_order="max")
    x = torch.randn(5, 2, 9, 7)
    model(x).square().sum().backward()
    assert all(parameter.grad.any() for parameter in model.parameters())
    sortweave.save(model.eval(), tmp_path / "model.safetensors")
    assert_close(sortweave.load(tmp_path / "model.safetensors")(x), model(x))
    block, maps = model.stages[0][1], torch.rand(5, 4, 9, 7)
    torch.nn.init.zeros_(block.second.norm.weight)
    assert_close(block(maps), maps)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "parameters"),
    [
        ("conv", 50 * 26 + 39_200 * 300),
        ("graph", 50 * 26 + 17_956 * 25 + 39_200 * 300),
        ("dense", 785 * 500 + 500 * 300),
    ],
)
def test_mnist_net_sizes(first, parameters):
    model = models.MNISTNet(first=first, graph=graphs.window((28, 28), 5, padding=2))
    assert count(model) == parameters + 300 + 301 * 10
    assert model(torch.rand(2, 1, 28, 28)).shape == (2, 10)


def test_cifar_net_starts_as_the_tutorials_network():
    conv, graph = models.CIFARNet(support="conv"), models.CIFARNet()
    assert count(conv) == 1_068_298
    weights = {
        name: value.flatten(2) if value.ndim == 4 else value
        for name, value in conv.state_dict().items()
    }
    graph.load_state_dict(weights, strict=False)
    x = torch.rand(2, 3, 24, 24)
    assert_close(graph(x), conv(x))
    assert_close(conv(3 * x + 1), conv(x))
    assert conv(torch.ones(1, 3, 24, 24)).isfinite().all()


def test_cifar_net_starting_values():
    model = models.CIFARNet(support="grid", constraint="simplex")
    layers = [model.first, model.second, model.hidden1, model.hidden2, model.output]
    for layer, deviation in zip(layers, [0.05, 0.05, 0.04, 0.04, 1 / 192], strict=True):
        assert layer.weight.abs().max().item() == pytest.approx(2 * deviation, rel=0.02)
    assert [layer.bias.mean().item() for layer in layers] == pytest.approx([0, 0.1, 0.1, 0.1, 0])
    assert [scheme.shape[1] for scheme in nn.scheme_parameters(model)] == [13, 13]


def test_the_response_norm_is_torchs():
    x = (30 * torch.randn(2, 20, 3, 3)).requires_grad_()
    expected = torch.nn.LocalResponseNorm(9, 0.001, 0.75, 1)(x)
    assert_close(with_gradients(models.CIFARNet().norm(x), x), with_gradients(expected, x))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: models.VGG13(owa_position=10), "from 1 to 9; found 10"),
        (lambda: models.VGG13(width="half"), "a number; found 'half'"),
        (lambda: models.VGG13((28, 28)), r"needs images.*\(28, 28\)"),
        (lambda: models.ResNet(owa_features=[4, 8]), r"each of the 3 widths; found \[4, 8\]"),
        (lambda: models.ResNet(widths=16), "a list such as"),
        (lambda: models.ResNet(blocks=0), "at least 1; found 0"),
        (lambda: models.MNISTNet(), r"graphs.grid\(\(28, 28\)\)"),
        (lambda: models.MNISTNet(graph=graphs.grid((8, 8))), "784 nodes; found 64"),
        (lambda: models.MNISTNet((1, 30), first="conv"), "needs images"),
        (lambda: models.CIFARNet(support="grids"), "Did you mean 'grid'"),
        (lambda: models.CIFARNet()(torch.zeros(1, 3, 32, 32)), r"3, 24, 24\); found \(1, 3, 32"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


@pytest.mark.parametrize("fraction", [0.0, 0.3, 0.5])
def test_dropout_on_the_inputs_keeps_their_mean_and_is_off_in_evaluation(fraction):
    model = models.MNISTNet(
        (1, 3), 2, first="dense", units=1001, hidden=1001, dropout=fraction, dropout_on="inputs"
    )
    model.output = torch.nn.Identity()
    with torch.no_grad():
        model.first.bias.fill_(1)
        model.hidden.weight.copy_(torch.eye(1001))
        model.hidden.bias.zero_()
        seen = model(torch.zeros(99, 1, 3))
        assert (seen == 0).float().mean() == pytest.approx(fraction, abs=0.01)
        assert seen.mean() == pytest.approx(1, abs=0.02)
        assert (model.eval()(torch.zeros(2, 1, 3)) == 1).all()


def test_a_scheme_computed_from_covariances_is_saved_with_them(tmp_path):
    x = torch.randn(30, 1, 6).cumsum(2)
    graph = graphs.covariance(x, k=3, weighted=True)
    model = models.MNISTNet((1, 6), 2, graph=graph, maps=2, scheme="computed").eval()
    assert torch.equal(model.first.edge_features, graphs.edge_features(graph))
    sortweave.save(model, tmp_path / "model.safetensors")
    assert torch.equal(sortweave.load(tmp_path / "model.safetensors")(x), model(x))
