"""The papers' three networks, a ResNet and a deep network on any graph, with their baselines."""

from sortweave.models._cifar_net import CIFARNet
from sortweave.models._graph_resnet import GraphResNet
from sortweave.models._mnist_net import MNISTNet
from sortweave.models._network import arguments_of
from sortweave.models._registry import NETWORKS
from sortweave.models._resnet import ResNet
from sortweave.models._standardize import (
    MEAN,
    STD,
    TARGET_MEAN,
    TARGET_STD,
    is_rescaled,
    is_standardized,
    rescale_outputs,
    standardize_inputs,
)
from sortweave.models._vgg13 import VGG13

__all__ = ["VGG13", "CIFARNet", "GraphResNet", "MNISTNet", "ResNet"]
