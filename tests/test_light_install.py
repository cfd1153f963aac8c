"""The layers work with just the packages that docs/layers.md lists for them."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PAGE = Path(__file__).parent.parent / "docs/layers.md"
PROGRAM = """
import sys

absent, only_with_pyg = (names.split() for names in sys.argv[1:])
sys.modules.update(dict.fromkeys(absent))  # importing one of these now fails

import torch

import sortweave
from sortweave import geometric, graphs, models, nn, surgery

signals = torch.randn(16, 3, 36)
graph = graphs.knn(torch.rand(36, 2), k=5)
model = torch.nn.Sequential(
    nn.ReceptiveGraphConv(graphs.covariance(signals, k=5), 3, 8, backend="numba"),
    nn.OWA(8, 4, backend="numba"),
    nn.ReceptiveGraphConv(graph, 12, 4, edge_features=graphs.edge_features(graph)),
    nn.GraphPool(graphs.coarsen(graph)[0].clusters),
)
model(signals).sum().backward()

network = models.GraphResNet((3, 36), 2, graph=graphs.grid((6, 6)), widths=[4, 4]).eval()
sortweave.save(network, "network.safetensors")
torch.testing.assert_close(sortweave.load("network.safetensors")(signals), network(signals))

images, cnn = signals.view(16, 3, 6, 6), torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3))
changed = surgery.convert_convs(surgery.insert_owa(cnn, "0", 2), images)
torch.testing.assert_close(changed(images), cnn(images))

batch = torch.randn(300, 32), torch.randint(300, (2, 2400)), torch.rand(2400, 3)
geometric.ReceptiveConv(32, 8, 4, torch.nn.Linear(3, 4))(*batch).sum().backward()

for name in only_with_pyg:
    del sys.modules[name]
from torch_geometric.nn import GMMConv

conv = GMMConv(32, 32, dim=3, kernel_size=9)
before = conv(*batch)
torch.testing.assert_close(geometric.convert(conv)(*batch), before, atol=1e-4, rtol=1e-4)
"""


def with_requirements(names):
    """The distributions that pip installs for these."""
    found = set(map(canonicalize_name, names))
    for name in names:
        needs = map(Requirement, metadata.requires(name) or [])
        applying = [need for need in needs if not need.marker or need.marker.evaluate()]
        found |= with_requirements([need.name for need in applying])
    return found


def modules_missing_with(names):
    installed = with_requirements(names) | {"sortweave"}
    owners = metadata.packages_distributions()
    return {name for name in owners if installed.isdisjoint(map(canonicalize_name, owners[name]))}


@pytest.mark.slow
def test_the_layers_and_geometric_need_only_the_light_install(tmp_path):
    pytest.importorskip("torch_geometric")
    listed = re.search(r"pip install (.*)\npip install --no-deps", PAGE.read_text("utf-8"))[1]
    absent = modules_missing_with(listed.split())
    only_with_pyg = absent - modules_missing_with(["torch-geometric"])
    assert {"pandas", "sklearn", "matplotlib", "pydantic", "pyarrow"} <= absent - only_with_pyg
    arguments = [" ".join(absent), " ".join(only_with_pyg)]
    subprocess.run([sys.executable, "-c", PROGRAM, *arguments], cwd=tmp_path, check=True)
