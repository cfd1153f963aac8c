"""The graphs of a `GraphResNet`: each stage's own, followed by the one that pools it."""

from collections.abc import Sequence

from sortweave._errors import UserValueError
from sortweave.graphs import Graph, check_fits, check_graph, check_square, coarsen, edge_array
from sortweave.models._network import for_each_stage
from sortweave.nn import resolve_kernel_size

_CHEBYSHEV_TERMS = 3
_KERNEL_WITHOUT_SHAPE = 9


def hierarchy_of(
    graph: Graph | Sequence[Graph] | None,
    input_shape: tuple[int, ...],
    stages: int,
    neighborhood: str,
    pool: str,
) -> list[Graph]:
    from sortweave.graphs import boxed

    if graph is None:
        raise UserValueError(
            "GraphResNet needs a graph, such as graphs.infer(signals); found none. In a recipe, "
            "add a [graph] table with kind = 'infer'."
        )
    if isinstance(graph, Sequence):
        return _checked(list(graph), input_shape, stages)
    check_graph(graph)
    check_square(graph, "GraphResNet")
    check_fits(graph, input_shape)
    graph, hierarchy = _with_loops(graph), []
    for _ in range(stages):
        field = boxed(graph) if neighborhood == "box" else graph
        (level,) = coarsen(field)
        hierarchy += [field, level.strided if pool == "stride" else level.clusters]
        graph = level.graph
    return hierarchy


def _with_loops(graph: Graph) -> Graph:
    sources, targets = edge_array(graph)
    return graph if (sources == targets).sum() == graph.num_nodes else graph.power(1)


def _checked(hierarchy: list[Graph], input_shape: tuple[int, ...], stages: int) -> list[Graph]:
    if len(hierarchy) != 2 * stages:
        raise UserValueError(
            f"As a list, graph needs two graphs for each of the {stages} widths, the stage's and "
            f"the one that pools it; found {len(hierarchy)} graphs."
        )
    for number, graph in enumerate(hierarchy):
        check_graph(graph)
        if number % 2 == 0:
            check_square(graph, "A stage")
        if number and graph.num_nodes != (nodes := hierarchy[number - 1].num_targets):
            raise UserValueError(
                f"graph[{number}] must have a source for each of the {nodes} targets of the graph "
                f"before it; found {graph.num_nodes}."
            )
    check_fits(hierarchy[0], input_shape)
    return hierarchy


def kernel_sizes(
    given: int | Sequence[int] | None, hierarchy: list[Graph], layer: str, init: str
) -> list[int]:
    graphs = hierarchy[::2]
    if given is None:
        return [_CHEBYSHEV_TERMS if layer == "chebyshev" else _default(g, init) for g in graphs]
    return for_each_stage("kernel_size", given, len(graphs))


def _default(graph: Graph, init: str) -> int:
    from sortweave.graphs import geometry

    shape, usual = geometry(graph), resolve_kernel_size(graph, init, None)
    if shape.lattice:
        return usual
    return min(usual, _KERNEL_WITHOUT_SHAPE) if shape.places is None else 3 ** shape.places.shape[1]
