"""Choosing a file's reader, by what it holds and not by its name."""

import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from sortweave._checks import check_choice
from sortweave._errors import UserValueError
from sortweave._io._arff import Arff
from sortweave._io._delimited import Delimited
from sortweave._io._input_file import InputFile
from sortweave._io._options import Options
from sortweave._io._source import Source, archive_members
from sortweave._io._spreadsheet import Spreadsheet, read_sheets
from sortweave._io._table import TableFile
from sortweave._io._typed import Arrays, Parquet
from sortweave._io._units import BELOW_LIMIT
from sortweave._ownership import files_of, stored_result
from sortweave._wording import option

_MARKS = {b"PAR1": "parquet", b"\x93NUMPY": "arrays", b"MATLAB 5.0 MAT-file": "arrays"}
_DECIMAL_COMMA = re.compile(rb'\d,\d+"')
_WITH_MNE = "Read it with MNE, and save its to_data_frame() as CSV, or fit its Epochs in Python"
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "an old or locked Excel workbook. Save it as .xlsx or CSV",
    rb"\x80[\x02-\x05]": "a pickle, and opening one could run code. Save it as CSV or NPY",
    rb"MATLAB 7\.3 MAT": "a MAT file of version 7.3. In MATLAB, save it with the flag -v7",
    rb"\x89HDF": "an HDF5 or netCDF-4 file. Save its table as CSV, with xarray or h5py",
    rb"CDF[\x01\x02\x05]": "a netCDF file. Save it as CSV, with xarray's to_dataframe",
    rb"0 {7}[ -~]{160}\d\d\.\d\d\.": f"an EDF recording. {_WITH_MNE}",
    rb"\xffBIOSEMI": f"a BDF recording. {_WITH_MNE}",
    rb"\0\0\0d\0\0\0\x1f": f"a FIF recording. {_WITH_MNE}",
}


def kind_of(file: InputFile) -> str:
    """One of "parquet", "arrays", "excel" and "text"."""
    path, start = file.path, file.start(256)
    for mark, what in _REFUSED.items():
        if re.match(mark, start):
            raise UserValueError(f"{path} is {what}.")
    if start.startswith(b"PK\x03\x04"):
        members = archive_members(file)
        if any(name.endswith(".npy") for name in members):
            return "arrays"
        return "excel" if "xl/workbook.xml" in members else "text"
    if path.suffix.lower() == ".mat" and b"\0" in start[:32]:  # version 4 has no mark
        return "arrays"
    return next((kind for mark, kind in _MARKS.items() if start.startswith(mark)), "text")


def opening(source: Source) -> str:
    """The start of a text, below any comments, which is where a format says what it is."""
    with source.text() as file:
        lines = (line[:200].strip() for line in islice(file, 10_000))
        return "\n".join(islice((each for each in lines if each and each[0] not in "#%"), 20))


def open_table(
    file: Path | InputFile, options: Options, expected: Collection[str] = ()
) -> TableFile:
    """`expected` holds names that the header may have, to tell it from a row of data."""
    file = file if isinstance(file, InputFile) else InputFile(file)
    (table,) = open_tables(file, options, expected, several=False).values()
    return table


def open_tables(
    file: InputFile, options: Options, expected: Collection[str], *, several: bool = True
) -> dict[str, TableFile]:
    """The table of each sheet with data, or a file's only one under no name."""
    if options.decimal not in (None, ".", ","):
        raise UserValueError(f"{option('decimal')} must be . or , found {options.decimal!r}.")
    if options.below_limit is not None:
        check_choice(option("below_limit"), options.below_limit, BELOW_LIMIT)
    tables: dict[str, TableFile]
    if (kind := kind_of(file)) == "excel":
        sheets = read_sheets(file, options.sheet, several=several).items()
        tables = {name: Spreadsheet(file.path, cells, options, expected) for name, cells in sheets}
    elif kind == "text":
        tables = {"": _text_table(file, options, expected)}
    else:
        tables = {"": Parquet(file) if kind == "parquet" else Arrays(file)}
    for table in tables.values():
        table.below_limit = options.below_limit
    return tables


def _text_table(file: InputFile, options: Options, expected: Collection[str]) -> TableFile:
    if is_our_output(file.path):
        options = _for_our_output(file, options)
    source = Source(file, options)
    if opening(source).lower().startswith("@relation"):
        return Arff(source)
    return Delimited(source, options, expected)


def is_our_output(path: Path) -> bool:
    return path.name in files_of(stored_result(path.parent))


def _for_our_output(file: InputFile, options: Options) -> Options:
    """A chain of commands repeats the first file's options, but what we write is plain CSV in
    UTF-8, with any header in its first row. Only a cleaned table keeps its decimal commas."""
    has_commas = file.path.name == "cleaned.csv" and _DECIMAL_COMMA.search(file.start(2**24))
    return Options(
        decimal=options.decimal if has_commas else None,
        header_row=options.header_row and 1,
    )
