import io

import pytest
import torch
from matplotlib import pyplot
from matplotlib.image import AxesImage
from numpy.testing import assert_allclose

from sortweave import graphs, nn, plots

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def images(figure):
    figure.savefig(io.BytesIO(), dpi=30)
    return [image.get_array() for image in figure.findobj(AxesImage)]


def test_every_layers_operators_are_drawn():
    layers = [nn.OWA(6, 3), nn.OWAPool2d(1), nn.GlobalOWAPool(9, channels=40, dtype=torch.bfloat16)]
    model = torch.nn.Sequential(*layers, nn.OWA(3, 0))
    for image, layer in zip(images(plots.operators(model)), layers, strict=True):
        assert_allclose(image, layer.operators().detach().float())
    assert len(images(plots.operators(model, only="1"))) == 1


@pytest.mark.parametrize(
    "graph",
    [
        graphs.grid((9,)),
        graphs.grid((3, 3, 3)),
        graphs.window((6, 6), 3, stride=2),
        graphs.Graph([[0, 1, 1], [1, 1, 2]], 4, names=["a", "$\\b$", "c", "d"]),
        graphs.Graph([[0], [0]], 1),
    ],
    ids=repr,
)
def test_the_scheme_at_one_target_is_drawn(graph):
    layer = nn.ReceptiveGraphConv(graph, 1, 1, 3, init="uniform")
    (image,) = images(plots.schemes(layer))
    by_target = (layer.scheme[graph.edge_index[1] == each] for each in range(graph.num_targets))
    assert image.tolist() in [rows.tolist() for rows in by_target]


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="a receptive graph layer to draw; found none in this OWA"):
        plots.schemes(nn.OWA(2, 2))
    with pytest.raises(ValueError, match="must be one of '0'; found '1'"):
        plots.operators(torch.nn.Sequential(nn.OWA(2, 2)), only="1")
