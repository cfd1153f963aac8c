"""PyTorch Geometric's layers as a scheme and a pool of weights. Only this package imports it."""

from typing import Any

from torch_geometric.nn import FeaStConv, GMMConv, NNConv, RGCNConv

from sortweave.geometric._pyg._feast_conv import ReceptiveFeaStConv
from sortweave.geometric._pyg._gmm_conv import ReceptiveGMMConv
from sortweave.geometric._pyg._nn_conv import ReceptiveNNConv
from sortweave.geometric._pyg._rgcn_conv import ReceptiveRGCNConv

REPLACEMENTS: dict[Any, Any] = {
    NNConv: ReceptiveNNConv,
    GMMConv: ReceptiveGMMConv,
    FeaStConv: ReceptiveFeaStConv,
    RGCNConv: ReceptiveRGCNConv,
}
