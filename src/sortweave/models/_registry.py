"""The names that recipes and saved files use for the built-in networks."""

from sortweave.models._cifar_net import CIFARNet
from sortweave.models._graph_resnet import GraphResNet
from sortweave.models._mnist_net import MNISTNet
from sortweave.models._network import Network
from sortweave.models._resnet import ResNet
from sortweave.models._vgg13 import VGG13

NETWORKS: dict[str, type[Network]] = {
    "vgg13": VGG13,
    "resnet": ResNet,
    "mnist_net": MNISTNet,
    "cifar_net": CIFARNet,
    "graph_resnet": GraphResNet,
}
