"""CSV whose text stays text in a spreadsheet."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

_PART_ROWS = 2**16
_FORMULA_STARTS = "=+-@"
_HARMLESS = re.compile(r"-+|[+-](\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?")
# Few cells need it, so a column's are searched all at once, each between two zero bytes.
_ANY_RISKY = re.compile(rf"\0(?!(?:{_HARMLESS.pattern})\0)\s*[{re.escape(_FORMULA_STARTS)}]")


def as_text(value: Any) -> Any:
    """An apostrophe before whatever a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(tuple(_FORMULA_STARTS))
    return f"'{value}" if risky and not _HARMLESS.fullmatch(value) else value


def to_csv(frame: pd.DataFrame, header: bool = True, escape: bool = True) -> bytes:
    safe, names = frame.set_axis(range(frame.shape[1]), axis=1), list(frame.columns)
    if escape:
        names = list(map(as_text, names))
        for position, column in safe.select_dtypes(exclude=["number", "bool"]).items():
            if _ANY_RISKY.search("\0".join(["", *map(str, column.tolist()), ""])):
                safe[position] = column.map(as_text)
    return safe.to_csv(index=False, header=header and names, lineterminator="\n").encode(
        errors="replace"
    )


def to_long_csv(frame: pd.DataFrame, decimals: dict[str, int]) -> Iterator[bytes]:
    """CSV for a million rows, which pandas takes ten times as long to write. Text is quoted."""
    from pyarrow import BufferOutputStream, Table, csv

    # Of the whole column, since pandas leaves the hour out of times that are all at midnight.
    texts = {}
    for name, column in frame.items():
        if column.dtype.kind not in "biuf":
            codes, distinct = pd.factorize(column)
            texts[name] = pd.Series(distinct.astype(str).map(as_text)).array, codes
    for start in range(0, len(frame), _PART_ROWS):
        rows = slice(start, start + _PART_ROWS)
        part = frame.iloc[rows].round(decimals)
        for name, (distinct, codes) in texts.items():
            part[name] = distinct.take(codes[rows])
        table = Table.from_pandas(part.rename(columns=as_text), preserve_index=False)
        output, options = BufferOutputStream(), csv.WriteOptions(include_header=not start)
        csv.write_csv(table, output, options)
        yield output.getvalue().to_pybytes()
