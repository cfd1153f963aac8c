"""The one reader: users' files as they are really saved, as tables or as rows of cells."""

from sortweave._io._arrays import load_arrays
from sortweave._io._cells import Cells, cells_of, read_cells
from sortweave._io._input_file import InputFile
from sortweave._io._limits import EDGES, GRAPH_CELLS, NETWORK_BYTES, NODES
from sortweave._io._numbers import either_number, parse_number
from sortweave._io._open import is_our_output, kind_of, open_table, open_tables, opening
from sortweave._io._options import Options
from sortweave._io._source import Source
from sortweave._io._spreadsheet import read_sheet, text_rows
from sortweave._io._table import FrameFile, Table, TableFile, as_written, frame_table
from sortweave._io._text import MISSING, looks_like_date, looks_numeric
from sortweave._io._time_formats import likely_formats
from sortweave._io._times import (
    LATEST_SHORT_YEAR,
    irregularity,
    is_in_order,
    likeliest_parse,
    time_parses,
)
from sortweave._io._units import parts_of
from sortweave._io._zones import ZonedCells
