"""Choosing a table's reader, by what the file holds and not by its name."""

import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from sortweave._io._text import check_file

if TYPE_CHECKING:
    from sortweave._io._table import Options, TableFile


def kind_of(path: Path) -> str:
    """One of "parquet", "arrays", "excel" and "text"."""
    check_file(path)
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{path} is an old or locked Excel workbook. Save it as .xlsx or CSV.")
    if start[:1] == b"\x80" and start[1:2] in b"\x02\x03\x04\x05":
        raise ValueError(
            f"{path} is a pickle, and opening one could run code. Save it as CSV or NPY."
        )
    if start.startswith(b"PK\x03\x04"):
        if not zipfile.is_zipfile(path):
            raise ValueError(f"{path} is cut short or damaged. Restore it from a copy.")
        with zipfile.ZipFile(path) as archive:
            return (
                "arrays" if any(name.endswith(".npy") for name in archive.namelist()) else "excel"
            )
    return {b"PAR1": "parquet", b"\x93NUM": "arrays"}.get(start[:4], "text")


def open_table(path: Path, options: "Options", expected: Collection[str] = ()) -> "TableFile":
    """`expected` holds names that the header may have, to tell it from a row of data."""
    from sortweave._io._delimited import Delimited
    from sortweave._io._typed import Arrays, Parquet

    if options.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be . or , found {options.decimal!r}.")
    kind = kind_of(path)
    if kind == "excel":
        from sortweave._io._spreadsheet import Spreadsheet

        return Spreadsheet(path, options, expected)
    if kind == "text":
        return Delimited(path, options, expected)
    return Parquet(path) if kind == "parquet" else Arrays(path)
