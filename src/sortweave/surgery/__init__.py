"""Putting either layer into a model that exists, without changing what it computes."""

from sortweave.surgery._convert import convert_convs, convertible_convs
from sortweave.surgery._insert import insert_owa, owa_places
from sortweave.surgery._record import match_state, record_of, repeat, still_to_do

__all__ = ["convert_convs", "convertible_convs", "insert_owa", "owa_places"]
