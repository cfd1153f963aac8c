"""From a table to samples or a series, and back."""

from sortweave._tables._arguments import reading_of
from sortweave._tables._calendar import Spelling, names_parts
from sortweave._tables._carried import (
    CHOSEN_READINGS,
    COUNTER,
    DESCRIPTION,
    flags_and_counters,
    note_carried,
)
from sortweave._tables._codes import (
    FINDS_NO_CODES,
    Codes,
    coded_cells,
    coded_targets,
    is_usual_code,
    note_codes,
)
from sortweave._tables._columns import Columns, SeriesColumns
from sortweave._tables._cutting import cut, group_names
from sortweave._tables._framing import Fitted, series_table
from sortweave._tables._ids import group_column, grouping_ids, id_columns, note_ids
from sortweave._tables._node_graph import CoordinatesFile, GraphFile, TableNodes
from sortweave._tables._other_frames import as_pandas, by_time
from sortweave._tables._readings import read_readings
from sortweave._tables._resampling import RawColumn, Screen
from sortweave._tables._roles import clock_columns, plain_times, signal_columns
from sortweave._tables._rows import RawRows
from sortweave._tables._samples import SampleOptions, SampleTable, read_like, read_sample_table
from sortweave._tables._series import read_rows, read_series_table, rows_of_table
from sortweave._tables._series_table import Key, SeriesTable, absent_keys, column_name
from sortweave._tables._series_times import spelling_of, time_cells, time_texts
from sortweave._tables._several_files import FILE, SHEET, table_files
from sortweave._tables._states import as_words, in_words, numbered_switches
from sortweave._tables._targets import MOST_NUMBERED_CLASSES
from sortweave._tables._times import is_spelled_so, order_in_time
from sortweave._tables._writing import (
    by_ending,
    rounded_like,
    sensors_of_rows,
    with_headings,
    without_cells,
    written_cells,
)
