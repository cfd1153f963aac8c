"""CSV whose text stays text in a spreadsheet."""

import re
from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")
_SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?")


def as_text(value: Any) -> Any:
    """An apostrophe before whatever a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if risky and not _SIGNED_NUMBER.fullmatch(value) else value


def to_csv(frame: pd.DataFrame) -> bytes:
    texts = frame.select_dtypes(exclude=["number", "bool"])
    safe = frame.copy()
    for name, column in texts.items():
        safe[name] = column.map(as_text)
    header = list(map(as_text, frame.columns))
    return safe.to_csv(index=False, header=header, lineterminator="\n").encode(errors="replace")
