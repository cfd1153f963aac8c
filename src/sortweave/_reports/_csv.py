"""CSV whose text stays text in a spreadsheet."""

import re
from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")
_HARMLESS = re.compile(r"-+|[+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?")


def as_text(value: Any) -> Any:
    """An apostrophe before whatever a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if risky and not _HARMLESS.fullmatch(value) else value


def to_csv(frame: pd.DataFrame, header: bool = True, escape: bool = True) -> bytes:
    safe, names = frame.set_axis(range(frame.shape[1]), axis=1), list(frame.columns)
    if escape:
        names = list(map(as_text, names))
        for position, column in safe.select_dtypes(exclude=["number", "bool"]).items():
            safe[position] = column.map(as_text)
    return safe.to_csv(index=False, header=header and names, lineterminator="\n").encode(
        errors="replace"
    )


def to_long_csv(frame: pd.DataFrame) -> bytes:
    """CSV for a million rows, which pandas takes ten times as long to write. Text is quoted."""
    from pyarrow import BufferOutputStream, Table, csv

    columns = {}
    for name, column in frame.items():
        if column.dtype.kind not in "biuf":
            codes, distinct = pd.factorize(column)
            column = distinct.astype(str).map(as_text).take(codes)
        columns[as_text(name)] = column.array
    csv.write_csv(Table.from_pandas(pd.DataFrame(columns)), output := BufferOutputStream())
    return output.getvalue().to_pybytes()
