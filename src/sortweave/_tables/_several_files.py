"""One table from a folder, several files, or the sheets of a workbook."""

import calendar
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._io import InputFile, Options, Table, TableFile, is_our_output, open_tables
from sortweave._names import loose, positions_of, tidy
from sortweave._notes import held_notes, notify
from sortweave._tables._keys import names_sensors
from sortweave._tables._roles import time_columns
from sortweave._wording import counted, option, quoted

# The headings under which the names of the files, or of the sheets, become a column.
FILE, SHEET = "file", "sheet"

_KEPT_BYTES = 2**31  # the cells are needed again after the fit, to write them as they were
_TABLE_NAME = re.compile(
    r"(?i)(?!readme|licen[cs]e|~\$)(.*?)"
    r"(\.(csv|tsv|txt|dat|data|tab|asc|log|xlsx?|xlsm|parquet|pq|arff|npz|nc)|(?=\.zip$))"
    r"(\.(gz|bz2|xz|zip))?"
)
_MONTHS = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:]])
_PERIOD = re.compile(
    rf"(?i)(?<![^\W_])(({_MONTHS})[-_ ]?\d*"
    r"|(\d\d[-_.])*(19|20)\d\d([-_./T]?[QWM]?\d\d?)*)(?![^\W_])"
)
_ROWS_A_PART = 10**9
_TELLING_ROWS = 400


def table_files(paths: Sequence[Path]) -> list[Path]:
    """The files themselves, and those in each folder that are named as tables are."""
    return [file for path in paths for file in (_tables_in(path) if path.is_dir() else [path])]


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.is_file() and not hidden and not is_our_output(path):
            yield path


def _tables_in(folder: Path) -> list[Path]:
    return [path for path in _files_in(folder) if _TABLE_NAME.fullmatch(path.name)]


class Joined(TableFile):
    """The rows of several tables, one after another, under all their headings."""

    def __init__(
        self,
        path: Path,
        tables: dict[str, TableFile],
        clocks: dict[str, dict[str, str]],
        *,
        heading: str,
        labelled: bool,
    ) -> None:
        """`clocks` has the shared names for the tables' columns of times."""
        super().__init__(path, has_header=next(iter(tables.values())).has_header)
        self.tables, self.heading = tables, heading
        self._headings: list[dict[str, str]] = []  # from each table's own to ours
        spellings: dict[str, str] = {}
        for name, table in tables.items():
            own = {each: clocks.get(name, {}).get(each, each) for each in table.names}
            if len(set(map(loose, own))) == len(own):
                own = {key: spellings.setdefault(loose(each), each) for key, each in own.items()}
            self._headings.append(own)
            self.unnamed |= table.unnamed
            self.repeated |= table.repeated
            self.below_limit = table.below_limit
            self.decimal = "," if table.decimal == "," else self.decimal
        self.label(list(tables) if labelled else [])

    def label(self, labels: list[str]) -> None:
        """Give each table's rows its label, in a column of their own."""
        self.labels = labels
        self.names = list(dict.fromkeys(name for own in self._headings for name in own.values()))
        if labels:
            self.names.insert(1, self.heading)

    def row_name(self, number: int) -> str:
        part, row = divmod(number, _ROWS_A_PART)
        return f"{row} ({list(self.tables)[part]})"

    def all_rows(self, texts: Sequence[str]) -> Table:
        frames = []
        for number, (part, own) in enumerate(
            zip(self.tables.values(), self._headings, strict=True)
        ):
            frame = part.all_rows([name for name in own if own[name] in texts]).frame
            frames.append(frame.rename(columns=own).set_axis(frame.index + number * _ROWS_A_PART))
        return self.labelled(pd.concat(frames))

    def labelled(self, frame: pd.DataFrame) -> Table:
        if self.labels:
            labels = np.array(self.labels, object)[frame.index // _ROWS_A_PART]
            frame = frame.assign(**{self.heading: labels})
        return Table(self, frame[self.names])


def open_series(
    paths: Sequence[Path],
    options: Options,
    expected: Collection[str],
    *,
    times: Sequence[str],
    sensor: str | None,
) -> TableFile:
    """`times` and `sensor` are the columns that the user named, if any."""
    files = list(dict.fromkeys(table_files(paths)))
    for folder in filter(Path.is_dir, paths):
        if others := [each.name for each in _files_in(folder) if each not in files]:
            notify(f"Passed over {quoted(others)} in {folder}: not named as tables, such as .csv.")
    if not files:
        raise UserValueError(
            f"Expected tables in {quoted(map(str, paths)) if paths else 'the list'}; found none, "
            "apart from any that sortweave wrote. Name the files themselves."
        )
    parts, empty = {}, []
    for path, name in zip(files, _relative_names(files), strict=True):
        file = InputFile(path, _KEPT_BYTES)
        sheets = open_tables(file, options, expected) if file.start(1) or len(files) == 1 else {}
        if len(files) > 1 and not any(map(_has_rows, sheets.values())):
            empty.append(name)  # as a dead logger writes
            continue
        for sheet, part in sheets.items():
            named = [name] * (len(files) > 1 or len(sheets) == 1) + [sheet] * (len(sheets) > 1)
            parts["/".join(named)] = part
    others_named = f" and {counted(len(paths) - 1, 'other')}" if len(paths) > 1 else ""
    place = Path(f"{paths[0]}{others_named}")
    if not parts:
        raise UserValueError(f"Expected rows of data in {place}; found none in {quoted(empty)}.")
    if empty:
        notify(f"Passed over {quoted(empty)} in {place}: no rows.")
    parts, clocks = _with_times(parts, times, place) if len(parts) > 1 else (parts, {})
    is_own = any(positions_of([sensor or ""], part.names) != [None] for part in parts.values())
    if sensor in (FILE, SHEET) and not is_own:
        return Joined(place, parts, clocks, heading=str(sensor), labelled=True)
    if len(parts) == 1:
        return next(iter(parts.values()))
    return Joined(place, parts, clocks, heading=FILE if len(files) > 1 else SHEET, labelled=False)


def _has_rows(table: TableFile) -> bool:
    with held_notes():
        return any(map(len, table.frames((), _TELLING_ROWS)))


def _relative_names(files: list[Path]) -> list[str]:
    """Each file's path, without the folders that all share."""
    parts = [file.absolute().parts for file in files]
    shared = 0
    while all(len(each) > shared + 1 and each[shared] == parts[0][shared] for each in parts):
        shared += 1
    return ["/".join(each[shared:]) for each in parts]


def _with_times(
    parts: dict[str, TableFile], given: Sequence[str], place: Path
) -> tuple[dict[str, TableFile], dict[str, dict[str, str]]]:
    """The parts that hold readings over time, and the shared names for their times. A list of the
    stations may lie among them."""
    clocks, headings = {}, {}
    for name, part in parts.items():
        with held_notes():  # this reading is only a trial
            top = next(part.parts((), _TELLING_ROWS))
        wanted = [piece for each in given for piece in each.split(",")]
        found = [part.names[i] for i in positions_of(wanted, part.names) if i is not None]
        clocks[name] = found if given else time_columns(top, ())
        headings[name] = {loose(each) for each in part.names}
    timed = [name for name in parts if clocks[name]]
    if not timed:
        if len(set(map(frozenset, headings.values()))) == 1:
            return parts, {}  # their times may yet be found, or be asked for, as one file's are
        raise UserValueError(
            f"Several tables are joined by their times; found none in {place}. Name their column "
            f"with {option('time')}, or give one file, or one {option('sheet')}."
        )
    first = max(timed, key=lambda name: parts[name].most_rows)
    own = set(map(loose, clocks[first]))
    kept = [
        name
        for name in parts
        if own <= headings[name]
        or (
            len(clocks[name]) == len(own)
            and (len(headings[name] ^ headings[first]) == 2 or _is_long(parts[name], parts[first]))
        )
    ]
    if others := [name for name in parts if name not in kept]:
        notify(f"Passed over {quoted(others)} in {place}: no column of times like the others'.")
    shared = {
        name: dict(zip(clocks[name], clocks[first], strict=True))
        for name in kept
        if not own <= headings[name]
    }
    return {name: parts[name] for name in kept}, shared


def _is_long(part: TableFile, longest: TableFile) -> bool:
    return 10 * part.most_rows >= longest.most_rows


def with_file_labels(
    table: Table, times: pd.Index, clock: list[str], known: Collection[str], taken: Collection[str]
) -> Table:
    """Tables that tell other readings for the same times are those of other sensors, and their
    names become a column. Otherwise they follow one another. `known` are a model's sensors."""
    file = table.file
    if not isinstance(file, Joined):
        return table
    names, parts = list(file.tables), table.frame.index.to_numpy() // _ROWS_A_PART
    rivals = _Rivals(
        table.frame.drop(columns=[*clock, *[file.heading] * bool(file.labels)]), times, parts
    )
    what = counted(len(names), "sheet" if file.heading == SHEET else "file")
    stems = list(map(_stem, names))
    sites = [stem if stem in known else _site(stem) for stem in stems]
    if not file.labels:
        is_free = file.heading not in [*file.names, *taken]
        if not (is_free and rivals.among(range(len(names)))):
            notify(
                f"Joined {what} by their times. If each is a sensor's, give "
                f"{option('sensor', file.heading)}."
            )
            return table
        notify(f"Read {what}, whose names tell apart the readings of one time.")
    groups = pd.Series(sites).groupby(sites).indices.values()
    file.label(stems if "" in sites or any(map(rivals.among, groups)) else sites)
    return file.labelled(table.frame)


def _stem(name: str) -> str:
    """Without the ending of the file's name, which a sheet's may follow."""
    pieces = PurePosixPath(name).parts
    return "/".join(found[1] if (found := _TABLE_NAME.fullmatch(p)) else p for p in pieces)


def _site(stem: str) -> str:
    """What is left of a name without its period, or the number that a browser gives a second
    download: north of north_2024-01 (1)."""
    return tidy(_PERIOD.sub("", re.sub(r" \(\d\)$", "", stem)).strip("-_./ "))


class _Rivals:
    """Tells which parts have other readings for the same span of time."""

    def __init__(self, cells: pd.DataFrame, times: pd.Index, parts: Array) -> None:
        self._cells, self._times = cells, times
        self._rows = pd.Series(parts).groupby(parts).indices
        self._spans = {p: (times[r].min(), times[r].max()) for p, r in self._rows.items()}

    def among(self, parts: Collection[int]) -> bool:
        return any(self._are_rivals(*pair) for pair in combinations(parts, 2))

    def _are_rivals(self, one: int, other: int) -> bool:
        spans = self._spans[one], self._spans[other]
        start, end = max(span[0] for span in spans), min(span[1] for span in spans)
        if end <= start or (end - start) * 2 < min(last - first for first, last in spans):
            return False
        cells = [
            self._cells.iloc[self._rows[p]].set_axis(self._times[self._rows[p]])
            for p in (one, other)
        ]
        cells = [each[(each.index >= start) & (each.index <= end)] for each in cells]
        shared = list(cells[0].columns[cells[0].notna().any() & cells[1].notna().any()])
        keys = list(filter(names_sensors, shared))
        if keys == shared or any(not cells[0][key].isin(cells[1][key]).any() for key in keys):
            return False
        # Downloads that overlap have the same rows. So have two gauges, until it rains.
        ours, theirs = (pd.util.hash_pandas_object(each[shared]) for each in cells)
        moves = cells[0][shared].ne(cells[0][shared].shift()).any(axis=1).to_numpy()
        return bool(moves.sum() < 3 or ours[moves].isin(theirs).mean() < 0.5)
