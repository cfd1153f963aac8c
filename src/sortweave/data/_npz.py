"""The user's own arrays, in a NumPy archive."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave.data._dataset import Dataset
from sortweave.graphs import Graph

_LAYOUTS = (("x_train", "y_train", "x_test", "y_test"), ("x", "y"), ("x_train", "y_train"))
_GRAPH_KEYS = ("edge_index", "positions")
_KEYS = {key for keys in (*_LAYOUTS, _GRAPH_KEYS) for key in keys}
_SPLIT_KEYS: dict[str | None, set[str]] = {"group": {"groups"}, "time": {"times"}}


def load_npz(path: Path, task: str | None, split: str | None) -> Dataset:
    split_keys = _SPLIT_KEYS.get(split, set())
    arrays, names = _read(path, _KEYS | split_keys)
    present = arrays.keys() - set(_GRAPH_KEYS) - split_keys
    layout = next((keys for keys in _LAYOUTS if present == set(keys)), None)
    if layout is None:
        raise UserValueError(
            f"{path} must hold the arrays x and y, or else x_train, y_train, x_test and y_test; "
            f"found {', '.join(names) or 'none'}. Save it with numpy.savez(path, x=x, y=y)."
        )
    try:
        x, y = (arrays[key] for key in layout[:2])
        dataset = Dataset.from_arrays(
            x,
            y,
            x_test=arrays.get("x_test"),
            y_test=arrays.get("y_test"),
            task=task,
            split=split,
            groups=arrays.get("groups"),
            times=arrays.get("times"),
        )
        if arrays.keys().isdisjoint(_GRAPH_KEYS):
            return dataset
        nodes = dataset.train.x[0, 0].numel()
        graph = Graph(arrays.get("edge_index", []), nodes, positions=arrays.get("positions"))
        return replace(dataset, graph=graph)
    except (ValueError, TypeError) as error:
        raise UserValueError(f"In {path}: {error}") from None


def _read(path: Path, keys: set[str]) -> tuple[dict[str, Array], list[str]]:
    """The arrays that have a meaning here, whatever their letter case, and all the names."""
    if not path.is_file():
        raise UserValueError(f"Expected an NPZ file at {path.absolute()}; found no file there.")
    arrays = {}
    with path.open("rb") as file:
        start = file.read(16)
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                for name in archive.files:
                    if name.lower() in arrays:
                        raise UserValueError(f"two arrays are named {name!r}, but for letter case")
                    if name.lower() in keys:
                        arrays[name.lower()] = archive[name]
                return arrays, archive.files
        except (zipfile.BadZipFile, zlib.error, EOFError):
            found = "one that is cut short or damaged" if start[:2] == b"PK" else repr(start)
            raise UserValueError(
                f"{path} must be an NPZ archive; found {found}. Write it again with numpy.savez."
            ) from None
        except ValueError as error:
            raise UserValueError(
                f"{path} must hold arrays of numbers or strings, under distinct names; found that "
                f"{str(error).rstrip('.')}. Pickles are never loaded: convert such an array with "
                ".astype(float) or .astype(str)."
            ) from None
