"""One of two processes under DistributedDataParallel: RANK FOLDER BACKEND..."""

import sys

import pytest
import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel

from sortweave import graphs, nn
from tests.nn.zoo import Zoo, images, loss

rank, folder, backends = int(sys.argv[1]), sys.argv[2], sys.argv[3:]
distributed.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)

for backend in backends:
    model = Zoo(backend)
    parallel, optimizer = DistributedDataParallel(model), torch.optim.SGD(model.parameters(), 0.002)
    for step in range(2):
        optimizer.zero_grad()
        loss(parallel(images(4, step)[rank::2])).backward()
        optimizer.step()
    torch.save(model.state_dict(), f"{folder}/{backend}-{rank}.pt")

# Each process has a graph of its own, as when each infers one from its share of the data.
layer = nn.ReceptiveGraphConv(graphs.Graph([[0, 1], [rank, 2]], 3), 1, 1)
layer(torch.ones(1, 1, 3))
parallel = DistributedDataParallel(layer)
if rank:
    with pytest.raises(ValueError, match="the same graph in every process"):
        parallel(torch.ones(1, 1, 3))
else:
    parallel(torch.ones(1, 1, 3))
distributed.barrier()
distributed.destroy_process_group()
