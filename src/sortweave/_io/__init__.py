"""The one reader: users' files as they are really saved, as tables or as rows of cells."""

from sortweave._io._arrays import load_arrays
from sortweave._io._cells import Cells, cells_of, read_cells
from sortweave._io._limits import EDGES, GRAPH_CELLS, NETWORK_BYTES, NODES
from sortweave._io._numbers import either_number, parse_number
from sortweave._io._open import kind_of, open_table, opening
from sortweave._io._options import Options
from sortweave._io._source import Source
from sortweave._io._spreadsheet import read_sheet, text_rows
from sortweave._io._table import Table, TableFile, as_written, frame_table
from sortweave._io._text import MISSING, looks_like_date, looks_numeric
from sortweave._io._time_formats import likely_formats
from sortweave._io._times import irregularity, is_in_order, likeliest_reading, time_readings
from sortweave._io._zones import ZonedCells

__all__ = [
    "EDGES",
    "GRAPH_CELLS",
    "MISSING",
    "NETWORK_BYTES",
    "NODES",
    "Cells",
    "Options",
    "Source",
    "Table",
    "TableFile",
    "ZonedCells",
    "as_written",
    "cells_of",
    "either_number",
    "frame_table",
    "irregularity",
    "is_in_order",
    "kind_of",
    "likeliest_reading",
    "likely_formats",
    "load_arrays",
    "looks_like_date",
    "looks_numeric",
    "open_table",
    "opening",
    "parse_number",
    "read_cells",
    "read_sheet",
    "text_rows",
    "time_readings",
]
