"""Excel workbooks, through pandas."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, reduce
from itertools import islice
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from sortweave._checks import check_choice
from sortweave._errors import UserValueError
from sortweave._io._header import find_header
from sortweave._io._input_file import InputFile
from sortweave._io._limits import LINE_BYTES, SHEET_CELLS
from sortweave._io._options import Options
from sortweave._io._table import TableFile, as_written, in_parts
from sortweave._notes import notify
from sortweave._wording import option, quoted

_SAMPLE_ROWS = 200
_CELL = re.compile(rb"<(?:\w+:)?c\s([^>]*[^>/])>(.*?)</(?:\w+:)?c>", re.S)
_ADDRESS = re.compile(rb"""\br=["']([A-Z]{1,3})(\d+)""")
_VALUE = re.compile(rb"<(?:\w+:)?v>([^<]+)")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")


def read_sheet(file: InputFile, sheet: str | None) -> pd.DataFrame:
    """The named sheet, or the only one with a table."""
    (cells,) = read_sheets(file, sheet, several=False).values()
    return cells


def read_sheets(file: InputFile, sheet: str | None, *, several: bool) -> dict[str, pd.DataFrame]:
    """The named sheet, or each with a table, by row number. An empty cell is None."""
    with _reporting_faults(path := file.path), zipfile.ZipFile(file.content()) as archive:
        parts, hidden = _sheet_parts(archive)
    if sheet is not None:
        check_choice(option("sheet"), sheet, parts)
    shown = [sheet] if sheet else [name for name in parts if name not in hidden] or list(parts)
    sheets = {name: _read(file, name, parts[name]) for name in shown}
    filled = [name for name, (cells, _) in sheets.items() if (cells.count(axis=1) > 1).sum() > 1]
    if len(filled) > 1 and not several:
        raise UserValueError(
            f"{path} has several sheets with data: {', '.join(map(repr, filled))}. Choose one with "
            f"{option('sheet')}, or save it as a file of its own."
        )
    chosen = filled or shown[:1]
    if len(parts) > len(chosen) and sheet is None:
        notify(f"Read the sheet{'s' * (len(chosen) > 1)} {quoted(chosen)} of {path}.")
    if uncomputed := [address for name in chosen for address in sheets[name][1]]:
        raise UserValueError(
            f"The formulas in {quoted(uncomputed)} of {path} have no stored value. Open the "
            "workbook in a spreadsheet program and save it, or export it as CSV."
        )
    return {name: sheets[name][0] for name in chosen}


@contextmanager
def _reporting_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the archive, its XML and the engine each have their own
        if isinstance(error, MemoryError) or str(path) in str(error):
            raise
        raise UserValueError(
            f"{path} is damaged, or is no Excel workbook: {error}. Restore it from a copy, or save "
            "it as .xlsx or CSV."
        ) from None


def _sheet_parts(archive: zipfile.ZipFile) -> tuple[dict[str, str], set[str]]:
    """Each worksheet's file within the archive, and the hidden sheets."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    parts, hidden = {}, set()
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        target = next(targets[value] for key, value in sheet.items() if key.endswith("}id"))
        if "chartsheet" not in target:
            parts[sheet.attrib["name"]] = str(PurePosixPath("/xl", target))[1:]
        if sheet.get("state", "visible") != "visible":
            hidden.add(sheet.attrib["name"])
    return parts, hidden


def _read(file: InputFile, name: str, part: str) -> tuple[pd.DataFrame, list[str]]:
    """The cells, and the addresses of formulas without a value.

    pandas reads those, and errors such as #DIV/0!, as empty cells, which would pass for gaps.
    """
    uncomputed, errors, height, width = [], {}, 0, 0
    with _reporting_faults(path := file.path):
        for attributes, content in _stored_cells(file, part):
            if not (address := _ADDRESS.search(attributes)):
                continue
            row, column = int(address[2]), _column_number(address[1])
            if row > height or column > width:
                height, width = max(height, row), max(width, column)
                SHEET_CELLS.check(height * width, path)
            is_text = b't="str"' in attributes  # whose value may be empty
            if b't="e"' in attributes and (value := _VALUE.search(content)):
                errors[row, column - 1] = value[1].decode()
            elif _FORMULA.search(content) and not (_VALUE.search(content) or is_text):
                uncomputed.append((address[1] + address[2]).decode())
        with file.open() as stream:
            cells = pd.read_excel(
                stream, name, header=None, dtype=object, na_filter=False, engine="calamine"
            )
    cells = cells.where(cells != "", None).set_axis(range(1, len(cells) + 1))
    for place, error in errors.items():
        cells.loc[place] = error
    return cells, uncomputed


def _stored_cells(file: InputFile, part: str) -> Iterator[tuple[bytes, bytes]]:
    with zipfile.ZipFile(file.content()) as archive, archive.open(part) as sheet:
        rest = b""
        while block := sheet.read(2**22):
            rows, _, rest = (rest + block).rpartition(b"row>")
            LINE_BYTES.check(len(rest), file.path)
            yield from _CELL.findall(rows)


@cache
def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)


def text_rows(cells: pd.DataFrame) -> Iterator[list[str]]:
    """The rows as text, without the empty columns on the right."""
    width = 1 + max(np.flatnonzero(cells.count()), default=-1)
    return (list(map(as_written, row)) for row in cells.iloc[:, :width].to_numpy().tolist())


class Spreadsheet(TableFile):
    def __init__(
        self, path: Path, cells: pd.DataFrame, options: Options, expected: Collection[str]
    ) -> None:
        super().__init__(path, decimal=options.decimal)
        sample = list(islice(text_rows(cells), _SAMPLE_ROWS))
        header = find_header(path, sample, expected, options.header_row)
        self.name_columns(header.names, header.width)
        self._cells = cells.iloc[header.rows_above :, : header.width].set_axis(self.names, axis=1)
        self.most_rows = len(self._cells)

    def frames(self, texts: Sequence[str], rows: int | None) -> Iterator[pd.DataFrame]:
        cells = self._cells.to_numpy().tolist()
        kept = [any(map(as_written, row)) or self.take_empty_row() for row in cells]
        return in_parts(self._cells[np.array(kept, bool)].infer_objects(), rows)
