"""Files whose columns carry their types: Parquet, and arrays from NumPy or MATLAB."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sortweave._errors import UserValueError
from sortweave._io._arrays import load_arrays
from sortweave._io._input_file import InputFile
from sortweave._io._limits import CELLS, COLUMNS
from sortweave._io._source import reporting_damage
from sortweave._io._table import TableFile
from sortweave._names import tidy
from sortweave._notes import notify
from sortweave._wording import quoted


class Parquet(TableFile):
    def __init__(self, file: InputFile) -> None:
        from pyarrow import ArrowException, parquet

        super().__init__(path := file.path)
        try:
            self._file = parquet.ParquetFile(file.content())
        except (ArrowException, OSError) as error:
            raise UserValueError(f"Expected Parquet in {path}; found a fault: {error}") from None
        self.most_rows = self._file.metadata.num_rows
        names = self._file.schema_arrow.names
        self.name_columns(
            ["" if n.startswith("__index_level_") else tidy(n) for n in names], len(names)
        )

    def frames(self, texts: Sequence[str], rows: int | None) -> Iterator[pd.DataFrame]:
        start = 1
        with reporting_damage(self.path):
            for batch in self._file.iter_batches(rows) if rows else [self._file.read()]:
                frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                frame.index, start = range(start, start + len(frame)), start + len(frame)
                yield frame.set_axis(self.names, axis=1)


class Arrays(TableFile):
    """One array of signals, and any others that have a value for each row, under their names."""

    def __init__(self, file: InputFile) -> None:
        super().__init__(path := file.path)
        arrays = load_arrays(file)
        if fields := arrays.get("", np.zeros(0)).dtype.names:
            arrays = {name: arrays[""][name] for name in fields}
        arrays = {n: a[:, 0] if a.shape[1:] == (1,) else a for n, a in arrays.items() if a.ndim}
        wide = [name for name, array in arrays.items() if array.ndim > 1 or not name]
        main = [name for name in wide if name in ("x", "X")] or wide
        if len(main) > 1 or not arrays or (main and arrays[main[0]].ndim > 3):
            found = (
                quoted(f"{name} {array.shape}".strip() for name, array in arrays.items())
                if arrays
                else "none"
            )
            raise UserValueError(
                f"Expected one array of shape (rows, nodes) or (rows, channels, nodes) in {path}, "
                f"named x if there are several; found {found}."
            )
        signals = arrays.pop(main[0]) if main else np.zeros((len(next(iter(arrays.values()))), 0))
        COLUMNS.check(width := int(np.prod(signals.shape[1:])), path)
        self.most_rows = signals.shape[0]
        if hasattr(signals, "toarray"):  # one of MATLAB's sparse matrices
            CELLS.check(self.most_rows * width, path)
            signals = signals.toarray()
        self.channels = signals.shape[1] if signals.ndim == 3 else 1
        self._signals = signals.reshape(len(signals), width)
        self._others = {tidy(name): a for name, a in arrays.items() if a.shape == signals.shape[:1]}
        if unused := [name for name in arrays if tidy(name) not in self._others]:
            notify(f"Passed over {quoted(unused)} in {path}: not one value for each row.")
        self.name_columns([*map(str, range(width)), *self._others], width + len(self._others))
        self.has_header = not width

    def frames(self, texts: Sequence[str], rows: int | None) -> Iterator[pd.DataFrame]:
        total, width = self._signals.shape
        for start in range(0, total, rows or max(1, total)):
            part = slice(start, start + rows if rows else None)
            frame = pd.DataFrame(_native(self._signals[part]), columns=self.names[:width])
            others = pd.DataFrame(
                {name: _native(each[part]) for name, each in self._others.items()}
            )
            frame = pd.concat([frame, others], axis=1) if self._others else frame
            yield frame.set_axis(range(start + 1, start + len(frame) + 1))


def _native(array: NDArray[Any]) -> NDArray[Any]:
    half = array.dtype.kind == "f" and array.itemsize == 2  # which pandas cannot count
    return np.asarray(array, np.float32 if half else array.dtype.newbyteorder("="))
