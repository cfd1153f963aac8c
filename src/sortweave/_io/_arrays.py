"""Named arrays from NPY, NPZ and MAT files. Nothing is ever unpickled."""

import math
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sortweave._errors import UserValueError
from sortweave._io._input_file import InputFile
from sortweave._io._limits import EXPANDED_BYTES
from sortweave._wording import quoted


def load_arrays(file: InputFile) -> dict[str, Any]:
    """An NPY file's array comes under the name "". A large one is mapped, and not yet read."""
    if not file.start(6).startswith((b"PK", b"\x93NUMPY")):
        return _load_mat(file)
    path, content = file.path, file.content()
    try:
        loaded = np.load(content, "r" if isinstance(content, Path) else None, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"": loaded}
        with loaded:
            return {name: each for name in loaded if isinstance(each := loaded[name], np.ndarray)}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        pickled = "pickle" in str(error) or "Python objects" in str(error)
        found = "pickled objects, which could run code" if pickled else f"a fault: {error}"
        raise UserValueError(
            f"Expected arrays of numbers or text in {path}; found {found}. Save them again, as "
            "array.astype(float) or array.astype(str)."
        ) from None


def _load_mat(source: InputFile) -> dict[str, Any]:
    from scipy import io

    path = source.path
    try:
        with source.open() as file, warnings.catch_warnings():
            warnings.simplefilter("error", io.matlab.MatReadWarning)  # a variable would be lost
            shapes = [shape for _, shape, kind in io.whosmat(file) if kind != "sparse"]
            size = 8 * sum(map(math.prod, shapes))
            content = io.loadmat(file, simplify_cells=True) if size <= EXPANDED_BYTES.most else {}
    except Exception as error:  # SciPy raises many kinds on a damaged file
        raise UserValueError(
            f"{path} is damaged, or is no MAT file: {error}. Save it again with the flag -v7."
        ) from None
    EXPANDED_BYTES.check(size, path)
    arrays = dict(_fields({name: each for name, each in content.items() if name[:2] != "__"}))
    if odd := [name for name, each in arrays.items() if each.dtype.kind not in "biufU"]:
        raise UserValueError(
            f"Expected arrays of real numbers or text in {path}; found objects, tables or mixed "
            f"cells in {quoted(odd)}. In MATLAB, convert them, or use writetable."
        )
    return arrays


def _fields(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, dict):  # a lone struct only wraps its fields
            yield from _fields(value, f"{prefix}{name}." if len(struct) > 1 else prefix)
        elif hasattr(value, "toarray"):
            yield prefix + name, value
        else:
            array = np.asarray(value, object if isinstance(value, list) else None)
            texts = array.dtype == object and all(isinstance(cell, str) for cell in array.flat)
            yield prefix + name, array.astype(str) if texts else array
