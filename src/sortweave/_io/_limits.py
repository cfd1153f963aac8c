"""The most that a file may hold. Each limit is checked before the work that it bounds."""

from dataclasses import dataclass
from pathlib import Path

from sortweave._errors import UserValueError


@dataclass
class Limit:
    most: int
    unit: str
    remedy: str

    def check(self, found: int, path: Path) -> None:
        if found > self.most:
            raise UserValueError(
                f"A file may have up to {self.most:,} {self.unit}; found more in {path}. "
                f"{self.remedy}"
            )


EXPANDED_BYTES = Limit(2**31, "bytes once it is unpacked", "Unpack it as text, or split it.")
LINE_BYTES = Limit(2**26, "bytes in a line", "Check that it is a table, with a line for each row.")
COLUMNS = Limit(1_000_000, "columns", "Keep fewer, or transpose it if they are samples.")
ROWS = Limit(50_000_000, "rows", "Keep fewer.")
CELLS = Limit(500_000_000, "cells", "Keep fewer rows or columns.")
SHEET_CELLS = Limit(50_000_000, "cells in a sheet", "Delete stray cells, or save it as CSV.")
NODES = Limit(10_000_000, "nodes", "If its numbers are ids, give the nodes' names to match.")
EDGES = Limit(10_000_000, "edges", "Keep the strongest.")
GRAPH_CELLS = Limit(50_000_000, "cells for a graph", "Save the edges alone, as two columns.")
NETWORK_BYTES = Limit(2**27, "bytes in a format of NetworkX", "Save it as an edge list.")
