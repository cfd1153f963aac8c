"""Shuffled lattices and signals on them, with the truth kept beside."""

import numpy as np
from scipy.ndimage import gaussian_filter

from sortweave import graphs


def shuffled(graph, seed=0):
    """The same edges under other numbers and without positions, and each new node's old number."""
    old = np.random.default_rng(seed).permutation(graph.num_nodes)
    return graphs.Graph(old.argsort()[graph.edge_index.numpy()], graph.num_nodes), old


def smooth_field(samples, shape, width=1.5, noise=0.05, mode="reflect"):
    random = np.random.default_rng(0)
    widths = (0, *np.broadcast_to(width, len(shape)))
    x = gaussian_filter(random.standard_normal((samples, *shape)), widths, mode=mode)
    return (x / x.std() + noise * random.standard_normal(x.shape)).reshape(samples, -1)


def pairs(graph):
    return {(source, target) for source, target in graph.edge_index.T.tolist() if source != target}
