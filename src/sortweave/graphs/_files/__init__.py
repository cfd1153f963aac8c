"""Graph files. Each format is parsed into a `Listing`, which is then given its nodes."""

from sortweave.graphs._files._listing import MOST_NODES
from sortweave.graphs._files._matching import names_in_common, to_graph
from sortweave.graphs._files._parse import read_listing

__all__ = ["MOST_NODES", "names_in_common", "read_listing", "to_graph"]
