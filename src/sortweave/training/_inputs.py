"""The graph that a recipe asks for, from its training samples."""

from torch import Tensor

from sortweave import graphs
from sortweave._errors import UserValueError
from sortweave.graphs import Graph
from sortweave.training._recipe import GraphTable


def build_graph(table: GraphTable, x: Tensor, given: Graph | None) -> Graph:
    shape = tuple(x.shape[2:])
    if table.kind == "grid":
        return graphs.grid(shape, power=table.power)
    if table.kind == "window":
        return graphs.window(shape, table.size, stride=table.stride, padding=table.size // 2)
    if table.kind == "covariance":
        graph = graphs.covariance(
            x.flatten(2),
            k=table.k,
            density=table.density,
            absolute=table.absolute,
            weighted=table.weighted,
        )
    elif table.kind == "infer":
        graph = graphs.infer(x.flatten(2))
    elif table.kind == "knn":
        if given is None or given.positions is None:
            raise _missing("knn", "positions")
        graph = graphs.knn(given.positions, table.k or 1)
    elif given is None or not given.num_edges:
        raise _missing("data", "edge_index")
    else:
        graph = given
    # Even the first power adds the self-loops that a user's own edges may lack.
    return graph.power(table.power)


def _missing(kind: str, array: str) -> UserValueError:
    return UserValueError(
        f"graph.kind = {kind!r} needs data with {array!r}; found none. Add that array to your NPZ "
        "file, or use kind = 'covariance'."
    )
