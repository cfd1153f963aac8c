"""Which columns of a table are the nodes, and finding them again in another."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel

from sortweave._fitting._cutting import Cutting
from sortweave._io import Table, TableFile
from sortweave._names import Nodes, find_columns, match_nodes
from sortweave._wording import quoted
from sortweave.graphs import Array

_CLOCK_NAME = re.compile(r"(?i)(date|time|datetime|timestamp|day|week)([ _(\[].*)?")
_STEP_NAME = re.compile(r"(?i)(t|ms|frame|step|sample|time_?(step|stamp)?|sec(ond)?s?)([ _(\[].*)?")
_COUNTER_NAME = re.compile(r"(?i)no\.?|#|id|index|row|level_0|(row|sample)[ _]?(id|no|number)")


class Columns(BaseModel):
    """What a fitted model remembers about its table. This is part of the stored format."""

    nodes: list[str]
    targets: list[str]
    channels: int
    # Without a header, columns go by their positions in a table of this width.
    width_without_header: int | None
    sensors: list[str] = []  # with --channels, the nodes' own names
    missing: list[str] = []
    cutting: Cutting | None = None

    @property
    def node_names(self) -> list[str]:
        return self.sensors or self.nodes[: len(self.nodes) // self.channels]

    @property
    def names(self) -> list[str]:
        """Those of the nodes, if they came from a header."""
        return [] if self.width_without_header else self.nodes

    def frame(self, x: Array) -> pd.DataFrame | Array:
        """As the estimator takes it: with the columns' names, if they have any."""
        if self.width_without_header or x.ndim > 2:
            return x
        return pd.DataFrame(x, columns=self.nodes, copy=False)

    def cut_as_in(self, file: TableFile) -> "Columns":
        """With the columns that the cutting goes by as this file has them. Windows need none."""
        if (cutting := self.cutting) is None:
            return self
        if cutting.trial and not cutting.window:
            file.find([cutting.trial], " The model takes trials, which that column tells apart.")
        fitted = {key: getattr(cutting, key) for key in ("trial", "group", "clock")}
        like_fitted = self.width_without_header in (None, len(file.names))
        found = {key: file.find_if_there(n if like_fitted else None) for key, n in fitted.items()}
        if cutting.trial and not found["trial"]:
            file.notes.append(f"With no {cutting.trial!r}, {file.path} is one recording.")
        return self.model_copy(update={"cutting": cutting.model_copy(update=found)})

    def find_in(self, file: TableFile) -> list[str]:
        if file.channels not in (1, self.channels):
            raise ValueError(
                f"Expected {self.channels} channels in {file.path}; found {file.channels}."
            )
        names = [name for name in file.names if name not in file.unnamed]
        # Without a header, a table like the one that was fitted still has its other columns.
        like_fitted = len(names) == self.width_without_header or not names[-1].isdigit()
        numbered = not (self.names or file.has_header) and len(names) != len(self.nodes)
        if numbered and like_fitted:
            return file.find(self.nodes)
        match = match_nodes(
            Nodes("the model's columns", self.names or None, len(self.nodes)),
            Nodes(f"the columns of {file.path}", names if file.has_header else None, len(names)),
            "" if file.has_header else " If it has a header, give its row with --header-row.",
        )
        file.notes += match.notes
        file.check_distinct(found := [names[place] for place in match.places])
        return found


def listed_columns(file: TableFile, names: Sequence[str]) -> list[str]:
    """An option may list several names with commas, unless a column is called just that."""
    parts = [part for name in names for part in ([name] if name in file.names else name.split(","))]
    remedy = "" if file.has_header else " No header was seen: count from 0, or give --header-row."
    return list(dict.fromkeys(find_columns(parts, file.names, str(file.path), remedy)))


def node_columns(
    table: Table, taken: Sequence[str], keep_empty: bool = False
) -> tuple[list[str], list[str]]:
    """The columns that hold signals, and those that hold dates."""
    nodes: list[str] = []
    dates, passed, others = [], {}, set(taken)
    starts_blank = table.frame[:1].isna().to_numpy()[0]
    for position, name in enumerate(table.file.names):
        if name in others:
            continue
        empty = starts_blank[position] and table.frame[name].isna().all()
        if empty and keep_empty and name not in table.file.unnamed:
            nodes.append(name)
        elif empty:
            passed[name] = "empty"
        elif table.is_dates(name) or _tells_time(table, name):
            dates.append(name)
            passed[name] = "dates or times"
        elif name in table.file.unnamed:
            passed[name] = "no name, like a saved index"
        elif counts_rows(table, name, position):
            passed[name] = "a row index"
        else:
            nodes.append(name)
    for reason in dict.fromkeys(passed.values()):
        names = [name for name in passed if passed[name] == reason]
        table.file.notes.append(f"Left out {quoted(names)}: {reason}.")
    if not nodes:
        raise ValueError(f"Expected columns of signals in {table.file.path}; found none left.")
    table.file.check_distinct(nodes, "Rename them, or leave them all out with --ignore.")
    return nodes, dates


def _tells_time(table: Table, name: str) -> bool:
    """A clock in seconds, or a spreadsheet's count of days."""
    if not _CLOCK_NAME.fullmatch(name) or name not in table.typed:
        return False
    column = table.frame[name]
    return column.is_monotonic_increasing or column.is_monotonic_decreasing


def step_columns(table: Table, taken: Sequence[str]) -> list[str]:
    """Those that count a recording's steps, and may start again with each trial."""

    def counts_steps(name: str) -> bool:
        moves = np.sign(table.frame[name].astype(float).diff())
        return name.lower() in ("time", "timestamp", "frame") or abs(moves[moves != 0].mean()) > 0.5

    named = (name for name in table.file.names if _STEP_NAME.fullmatch(name) and name not in taken)
    return [name for name in named if name in table.typed and counts_steps(name)]


def counts_rows(table: Table, name: str, position: int) -> bool:
    if (
        len(table) < 5
        or name not in table.typed
        or (position and not _COUNTER_NAME.fullmatch(name))
    ):
        return False
    column = table.frame[name]
    if not position and bool((np.diff(column) == 1).all()):
        return True
    whole = _COUNTER_NAME.fullmatch(name) and (column % 1 == 0).all()
    return bool(whole and column.is_unique)
