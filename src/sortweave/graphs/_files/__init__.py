"""Graph files. Each format becomes a `Listing`, which is then given its nodes."""

from sortweave.graphs._files._coordinates import Places, read_places
from sortweave.graphs._files._listing import Hints
from sortweave.graphs._files._matching import names_in_common, to_graph
from sortweave.graphs._files._open import read_listing

__all__ = ["Hints", "Places", "names_in_common", "read_listing", "read_places", "to_graph"]
