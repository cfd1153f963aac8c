"""Excel workbooks."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd

from sortweave._checks import check_choice
from sortweave._io._header import find_header
from sortweave._io._table import Options, TableFile, as_written

_SAMPLE_ROWS = 200


@contextmanager
def sheet_rows(
    path: Path, sheet: str | None, notes: list[str]
) -> Iterator[Iterator[Sequence[Any]]]:
    """The cells of the named sheet, or of the only one that has any. Formulas give their values."""
    with warnings.catch_warnings(), path.open("rb") as file:
        warnings.filterwarnings("ignore", module="openpyxl")  # on styles and extensions
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except Exception as error:
            raise ValueError(
                f"Expected an Excel workbook in {path}; found a fault: {error}. Save it as .xlsx "
                "or CSV."
            ) from None
        with closing(book):
            sheets = {each.title: each for each in book.worksheets}
            for each in sheets.values():
                each.reset_dimensions()  # some programs store wrong ones
            if sheet is None:
                shown = (name for name, each in sheets.items() if each.sheet_state == "visible")
                filled = [name for name in shown if _has_table(sheets[name])] or list(sheets)[:1]
                if len(filled) > 1:
                    raise ValueError(
                        f"{path} has several sheets with data: {', '.join(map(repr, filled))}. "
                        "Choose one with --sheet."
                    )
                sheet = filled[0]
                notes += [f"Read the sheet {sheet!r} of {path}."] * (len(sheets) > 1)
            check_choice("--sheet", sheet, sheets)
            yield sheets[sheet].iter_rows(values_only=True)


def _has_table(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), _SAMPLE_ROWS)
    return sum(sum(cell is not None for cell in row) > 1 for row in rows) > 1


def as_text_rows(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    """Of one width, without the empty columns on the right."""
    texts = [list(map(as_written, row)) for row in rows]
    width = max((i + 1 for row in texts for i, cell in enumerate(row) if cell), default=0)
    return [[*row, *[""] * width][:width] for row in texts]


class Spreadsheet(TableFile):
    def __init__(self, path: Path, options: Options, expected: Collection[str]) -> None:
        super().__init__(path, decimal=options.decimal)
        self._sheet = options.sheet
        with sheet_rows(path, self._sheet, self.notes) as rows:
            sample = as_text_rows(list(islice(rows, _SAMPLE_ROWS)))
        names, width, self._rows_above = find_header(sample, expected, options.header_row)
        self.name_columns(names, width)

    def frames(self, texts: Sequence[str], rows: int | None) -> Iterator[pd.DataFrame]:
        width = len(self.names)
        with sheet_rows(self.path, self._sheet, []) as cells:
            numbered = islice(enumerate(cells, 1), self._rows_above, None)
            filled = ((number, row) for number, row in numbered if any(map(as_written, row)))
            while part := dict(islice(filled, rows)):
                values = [[*row, *[None] * width][:width] for row in part.values()]
                yield pd.DataFrame(values, list(part), self.names, dtype=object).infer_objects()
