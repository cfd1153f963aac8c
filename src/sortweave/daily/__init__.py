"""Check a network's archive once, and then add each day's rows and your marks to its folder."""

from sortweave._daily import Changes
from sortweave.daily._functions import check, readings, update

__all__ = ["Changes", "check", "readings", "update"]
