"""What a series' columns mean: from them to (rows, channels, sensors), and back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._names import Nodes, check_distinct, match_nodes
from sortweave._quantities import Quantities, Quantity
from sortweave._series._user_table import UserTable
from sortweave._tables import Codes, Key, column_name
from sortweave._wording import quoted

T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    """What the columns of the fitted series mean. Its fields are part of the stored format."""

    keys: list[Key]
    named: bool
    targets: list[str]
    past: list[str]
    known: list[str]
    codes: Codes | None = None  # for missing; None if none are looked for

    @classmethod
    def of(cls, given: UserTable, past: Any = None, known: Any = None) -> Self:
        flat = not any(channel for channel, _ in given.keys)
        offered = list(dict.fromkeys(sensor if flat else channel for channel, sensor in given.keys))
        past = _found("past_covariates", past, offered)
        known = _found("future_covariates", known, offered)
        check_distinct([*past, *known], "The covariates")
        covariates = {*past, *known}
        keys = [(s, "") if flat and s in covariates else (c, s) for c, s in given.keys]
        targets = list(dict.fromkeys(c for c, _ in keys if c not in covariates))
        if not targets:
            raise UserValueError("The series needs a sensor beside its covariates; found none.")
        if not flat and (loose := [c for c, s in keys if not s and c not in covariates]):
            raise UserValueError(
                f"Each column needs a sensor; found none for {quoted(loose)}. Name it among the "
                "covariates, or drop it."
            )
        return cls(keys, given.named, targets, past, known, given.codes)

    @cached_property
    def sensors(self) -> list[str]:
        return list(dict.fromkeys(s for channel, s in self.keys if channel in self.targets))

    @property
    def channels(self) -> list[str]:
        return [*self.targets, *self.past, *self.known]

    @cached_property
    def cells(self) -> Array:
        """The place of each channel and sensor among the keys, or -1."""
        place = {tuple(key): i for i, key in enumerate(self.keys)}
        return np.array(
            [
                [place.get((c, s), place.get((c, ""), -1)) for s in self.sensors]
                for c in self.channels
            ]
        )

    @property
    def column_names(self) -> list[str]:
        return list(map(column_name, self.keys))

    def names(self, where: Array) -> list[str]:
        """The names of the columns at these places of (channels, sensors)."""
        return [column_name(self.keys[i]) for i in self.cells[: len(where)][where] if i >= 0]

    def by_column(self, quantities: Quantities) -> dict[str, Quantity]:
        return {
            column_name(self.keys[column]): quantities[channel, sensor]
            for (channel, sensor), column in np.ndenumerate(self.cells)
            if column >= 0
        }

    def by_name(self, quantities: Quantities, describe: Callable[[Quantity], T]) -> dict[str, T]:
        """A description for each channel, or for each of its columns where those differ."""
        found: dict[str, T] = {}
        for place, channel in enumerate(self.channels):
            own = {
                column_name(self.keys[column]): describe(quantities[place, sensor])
                for sensor, column in enumerate(self.cells[place])
                if column >= 0
            }
            alike = channel and len(set(own.values())) == 1
            found |= {channel: own.popitem()[1]} if alike else own
        return found

    def completed(self, given: UserTable) -> UserTable:
        """A new table with an empty column for each sensor that it lacks, and without codes."""
        if self.named and given.named:
            given = given.with_absent(self.keys)
        return given.without_codes(self.codes)

    def grouped(self, quantities: Quantities) -> dict[str, list[str]]:
        """The names of the channels or the columns, under each quantity in words."""
        groups: dict[str, list[str]] = {}
        for name, words in self.by_name(quantities, str).items():
            groups.setdefault(words, []).append(name)
        return groups

    def target_columns(self, given: UserTable) -> Array:
        """The columns of a given table that are no covariates, in its order."""
        places = self.places(given)[: len(self.targets)]
        return np.sort(places[places >= 0])

    def places(self, given: UserTable) -> Array:
        """The column of each channel and sensor in a given table, or -1."""
        return np.array([*self.columns(given), -1])[self.cells]

    def columns(self, given: UserTable) -> list[int]:
        """Where each of the fitted columns stands in a given table."""
        named = self.named and given.named
        match = match_nodes(
            nodes_of("the fitted columns", self.keys, named),
            nodes_of("these columns", given.keys, named),
            " For a sensor without readings, add a column of NaN.",
        )
        if match.spare:
            raise UserValueError(
                f"The model was not fitted on {quoted(match.spare)}. Drop such columns, or fit "
                "a model with them."
            )
        return match.places

    def known_values(self, future: UserTable) -> Array:
        """The known covariates as (rows, channels, sensors), with or without other columns."""
        own = [i for i, (channel, _) in enumerate(self.keys) if channel in self.known]
        columns = np.full(len(self.keys) + 1, -1)
        named = self.named and future.named
        if len(future.keys) == len(self.keys) and not named:
            columns[own] = own
        else:
            columns[own] = match_nodes(
                nodes_of("the future covariates", [self.keys[i] for i in own], named),
                nodes_of("the columns of future", future.keys, named),
            ).places
        return gathered(future.matrix, columns[self.cells[-len(self.known) :]])


def nodes_of(what: str, keys: Sequence[Key], named: bool) -> Nodes:
    return Nodes(what, list(map(column_name, keys)) if named else None, len(keys))


def _found(option: str, names: Any, offered: list[str]) -> list[str]:
    wanted = [] if names is None else [str(each) for each in np.atleast_1d(names)]
    match = match_nodes(
        Nodes.named(option, wanted), Nodes.named("the columns or channels", offered)
    )
    return [offered[place] for place in match.places]


def gathered(matrix: Array, places: Array) -> Array:
    """The matrix as (rows, channels, sensors), with NaN where no column stands."""
    values = matrix[:, places]
    values[:, places < 0] = np.nan
    return values
