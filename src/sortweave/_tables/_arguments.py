"""The arguments of `data.read_series`, as the reader takes them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from sortweave._errors import UserTypeError
from sortweave._io import Options
from sortweave._quantities import Declared
from sortweave._tables._columns import SeriesColumns
from sortweave._wording import quoted


def reading_of(arguments: Mapping[str, Any]) -> tuple[SeriesColumns, Options]:
    given = dict(arguments)

    def texts(name: str) -> list[str]:
        return _texts(given.pop(name, None))

    columns = SeriesColumns(
        time=texts("time"),
        time_format=given.pop("time_format", None),
        resample=given.pop("resample", None),
        timezone=given.pop("timezone", None),
        sensor=",".join(texts("sensor")) or None,
        values=texts("value"),
        channels=[name.strip() for names in texts("channels") for name in names.split(",")],
        past=texts("past"),
        known=texts("known"),
        ignored=texts("ignore"),
        missing=texts("missing"),
    )
    declared = Declared(given.pop("quantities", None), given.pop("limits", None))
    columns.quantities, columns.limits = declared.by_text()
    if unknown := given.keys() - {each.name for each in fields(Options)}:
        raise UserTypeError(
            f"Expected arguments of data.read_series; found {quoted(sorted(unknown))}."
        )
    return columns, Options(**given)


def _texts(given: str | float | Sequence[str | float] | None) -> list[str]:
    if given is None:
        return []
    return [str(given)] if isinstance(given, str | int | float) else list(map(str, given))
