"""The graph on a table's nodes, from a graph file or from coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sortweave._checks import check_int
from sortweave._errors import UserValueError
from sortweave._io import Options
from sortweave._names import Nodes, match_nodes, positions_of
from sortweave._notes import notify
from sortweave._wording import quoted
from sortweave.graphs import (
    Graph,
    Hints,
    names_in_common,
    read_listing,
    read_places,
    subgraph,
    to_graph,
)


@dataclass(frozen=True)
class GraphFile:
    path: Path
    directed: bool | None = None
    format: str | None = None
    header: bool | None = None
    base: int | None = None
    reading: Options = field(default_factory=Options)


@dataclass(frozen=True)
class CoordinatesFile:
    path: Path
    axes: Sequence[str] = ()
    reading: Options = field(default_factory=Options)


@dataclass(frozen=True)
class TableNodes:
    """The columns that a graph may stand for."""

    signals: list[str]
    named: bool  # by a header
    targets: Sequence[str] = ()
    # The signals with the target and ignored columns, in the table's order. A graph may have all.
    possible: Sequence[str] = ()

    def graph(self, file: GraphFile | CoordinatesFile, neighbors: int) -> Graph:
        if isinstance(file, GraphFile):
            graph = self._from_file(file)
        else:
            graph = self._from_coordinates(file, check_int("neighbors", neighbors))
        return subgraph(graph, np.arange(graph.num_nodes), self.signals if self.named else None)

    @property
    def _all(self) -> list[str]:
        return list(self.possible or self.signals)

    def _by_position(self, count: int) -> list[str]:
        """The columns that so many unnamed nodes stand for: the signals, perhaps with others."""
        not_ignored = {*self.signals, *self.targets}
        with_targets = [name for name in self._all if name in not_ignored]
        with_ignored = [name for name in self._all if name not in self.targets]
        choices = {tuple(c) for c in (with_targets, with_ignored, self._all) if len(c) == count}
        if count == len(self.signals) or not choices:
            return self.signals
        if len(choices) > 1:
            raise UserValueError(
                f"The file's {count} nodes could include the target or the ignored columns. Name "
                "the nodes in it, or remove the ignored columns from the table."
            )
        return list(choices.pop())

    def _signals_among(self, columns: Sequence[str]) -> list[int]:
        """The other columns leave the graph."""
        match = match_nodes(Nodes.named("the signals", self.signals), Nodes.named("nodes", columns))
        if match.spare:
            notify(f"Took {quoted(match.spare)} out of the graph, as columns that are no signals.")
        return match.places

    def _from_file(self, file: GraphFile) -> Graph:
        hint = self._all if self.named else None
        listing = read_listing(file.path, Hints(hint, file.format, file.header, file.reading))
        if hint and file.base is None and (ids := names_in_common(listing, hint)):
            listed = (hint[i] for i in positions_of(ids, hint, several=True) if i is not None)
            kept = {*self.signals, *listed}
            columns = [name for name in hint if name in kept]
        else:
            numbers = listing.numbers
            first = min(min(numbers), 1) if numbers and file.base is None else file.base or 0
            count = max(numbers) + 1 - first if numbers else listing.size or len(listing.ids or ())
            columns = self._by_position(count)
        nodes = columns if self.named else len(columns)
        graph = to_graph(listing, nodes, file.directed, True, file.base)
        return subgraph(graph, np.array(self._signals_among(columns)))

    def _from_coordinates(self, file: CoordinatesFile, neighbors: int) -> Graph:
        places = read_places(file.path, self.signals if self.named else (), file.axes, file.reading)
        offered = Nodes(f"the rows of {file.path}", places.names, len(places.table))
        by_name = self.named and places.names
        columns = self.signals if by_name else self._by_position(offered.size)
        match = match_nodes(
            Nodes("the columns", columns if self.named else None, len(columns)), offered
        )
        if match.spare:
            notify(f"Passed over {quoted(match.spare)} in {file.path}: not among the signals.")
        return places.graph([match.places[i] for i in self._signals_among(columns)], neighbors)
