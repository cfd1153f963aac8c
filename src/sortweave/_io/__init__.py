"""Users' files as they are really saved. Only `_names` and `_text` are free of pandas."""

from sortweave._io._numbers import parse_number
from sortweave._io._open import kind_of, open_table
from sortweave._io._spreadsheet import as_text_rows, sheet_rows
from sortweave._io._table import Options, Table, TableFile, as_written, frame_table
from sortweave._io._text import (
    MISSING,
    WHITESPACE,
    encoding_of,
    looks_numeric,
    open_text,
    split_lines,
    usual_width,
)
from sortweave._io._typed import Parquet, load_arrays

__all__ = [
    "MISSING",
    "WHITESPACE",
    "Options",
    "Parquet",
    "Table",
    "TableFile",
    "as_text_rows",
    "as_written",
    "encoding_of",
    "frame_table",
    "kind_of",
    "load_arrays",
    "looks_numeric",
    "open_table",
    "open_text",
    "parse_number",
    "sheet_rows",
    "split_lines",
    "usual_width",
]
