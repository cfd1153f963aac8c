"""Every row that a folder was given, with its cells as they were written."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet
from pydantic import BaseModel

from sortweave._arrays import Array
from sortweave._files import atomic_file
from sortweave._io import MISSING, Options, Table, TableFile
from sortweave._notes import held_notes
from sortweave._tables import RawRows, SeriesColumns, Spelling, rows_of_table, spelling_of

_TIME = "(time)"  # the last column of the stored table
_SPELLED_ROWS = 200


class Form(BaseModel):
    """What the columns of an archive mean. This is part of the stored format."""

    columns: SeriesColumns
    options: dict[str, Any]  # with which the first table was read
    times: list[str]
    readings: list[str]
    carried: dict[str, str]
    has_header: bool
    unnamed: list[str]
    repeated: dict[str, list[str]]
    channels: int
    decimal: str | None

    @classmethod
    def of(cls, raw: RawRows, options: Options) -> Self:
        file = raw.rows.table.file
        return cls(
            columns=raw.columns,
            options={key: each for key, each in vars(options).items() if each is not None},
            times=raw.times,
            readings=list(raw.rows.readings),
            carried=raw.carried,
            has_header=file.has_header,
            unnamed=sorted(file.unnamed),
            repeated=file.repeated,
            channels=file.channels,
            decimal=file.decimal,
        )


@dataclass(frozen=True)
class Archive:
    cells: pa.Table  # text, with nothing for an empty cell
    times: pd.Index
    form: Form

    @classmethod
    def of(cls, raw: RawRows, options: Options) -> Self:
        cells = {name: text_column(each) for name, each in raw.rows.table.written.items()}
        return cls(pa.table(cells), raw.rows.readings.index, Form.of(raw, options))

    @classmethod
    def load(cls, file: Path, form: Form) -> Self:
        with parquet.ParquetFile(file) as content:
            stored = content.read()
        times = pd.Index(stored[_TIME].to_pandas(), name=stored.schema.metadata[b"time"].decode())
        return cls(stored.drop_columns([_TIME]), times, form)

    def save(self, file: Path) -> None:
        table = self.cells.append_column(_TIME, pa.array(self.times))
        table = table.replace_schema_metadata({"time": str(self.times.name)})
        with atomic_file(file) as content:
            parquet.write_table(table, content, write_statistics=False)

    @property
    def names(self) -> list[str]:
        return self.cells.column_names

    def with_columns(self, columns: SeriesColumns) -> Self:
        return replace(self, form=self.form.model_copy(update={"columns": columns}))

    def take(self, rows: Array) -> Self:
        if len(rows) and (np.diff(rows) == 1).all():
            return self.part(int(rows[0]), int(rows[-1]) + 1)
        return replace(self, cells=self.cells.take(rows), times=self.times[rows])

    def part(self, start: int, stop: int | None = None) -> Self:
        return replace(self, cells=self.cells[start:stop], times=self.times[start:stop])

    def in_time_order(self) -> Self:
        if self.times.is_monotonic_increasing:
            return self
        return self.take(self.times.argsort(kind="stable"))

    def texts(self, name: str) -> Array:
        return np.asarray(self.cells[name].fill_null("").to_numpy(), object)

    @cached_property
    def spelling(self) -> Spelling | None:
        """How its latest times are written, if others can be written so."""
        latest = self.part(max(len(self.times) - _SPELLED_ROWS, 0))
        if not self.form.times:
            return None
        table = _Stored(latest).all_rows(self.names)
        return spelling_of(table, self.form.times, self.form.columns, latest.times)

    def raw(self) -> RawRows:
        """The rows as the reader first had them."""
        form = self.form
        columns = form.columns.model_copy(deep=True)
        table = _Stored(self).all_rows([*form.times, *columns.keys])
        chosen = columns.model_copy(update={"values": form.readings})
        with held_notes():  # they were given when each row came in
            rows, _ = rows_of_table(table, form.times, self.times, chosen, [])
        return RawRows(rows, columns, form.times, self.spelling, form.carried, set(self.names))


def text_column(cells: Array) -> pa.Array:
    # Arrow's own pool cannot use the memory that a fit has freed.
    return pa.array(cells, pa.string(), mask=cells == "", memory_pool=pa.system_memory_pool())


class _Stored(TableFile):
    def __init__(self, archive: Archive) -> None:
        form, self._cells = archive.form, archive.cells
        super().__init__(
            Path("the folder's rows and the new ones"),
            archive.names,
            set(form.unnamed),
            form.has_header,
            form.channels,
            form.decimal,
            repeated=form.repeated,
            below_limit=form.options.get("below_limit"),
        )

    def all_rows(self, texts: Sequence[str]) -> Table:
        wanted = set(texts)
        columns = {
            name: (column if name in wanted else self._parsed(column)).to_numpy()
            for name, column in zip(self.names, self._cells.columns, strict=True)
        }
        return Table(self, pd.DataFrame(columns, copy=False))

    def _parsed(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Plain numbers and truth values, as a file's reader has them. Others stay text."""
        # Not by if_else, which garbles a slice of strings in pyarrow 15.
        missing = pc.is_in(column, pa.array(MISSING)).to_numpy()
        column = column.take(pa.array(np.arange(len(column)), mask=missing))
        for kind in (pa.bool_(),) if self.decimal == "," else (pa.float64(), pa.bool_()):
            with suppress(pa.ArrowInvalid):
                return column.cast(kind)
        return column
