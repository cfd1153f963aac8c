"""NumPy's arrays: their type, and the helpers that every package needs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_BLOCK_VALUES = 2**18


def to_numpy(X: Any) -> Any:
    """A tensor or a masked array as a plain array, and anything else as it is."""
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(np.result_type(X, np.float32)), np.nan)
    return X.numpy(force=True) if hasattr(X, "detach") else X


def row_blocks(x: Array) -> Iterator[slice]:
    """Slices of so few rows that their temporary copies stay in the cache."""
    rows = max(64, _BLOCK_VALUES // x.shape[1])
    return (slice(start, start + rows) for start in range(0, len(x), rows))
