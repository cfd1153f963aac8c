"""Receptive graph layers in PyTorch Geometric's conventions, with a new graph at each call."""

from sortweave.geometric._convert import convert
from sortweave.geometric._receptive_conv import ReceptiveConv

__all__ = ["ReceptiveConv", "convert"]
