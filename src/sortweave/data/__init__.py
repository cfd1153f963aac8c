"""Data sets, their splits and their scaling."""

from typing import TYPE_CHECKING

from sortweave._lazy import lazy_getattr
from sortweave.data._dataset import Dataset
from sortweave.data._downloads import MissingFilesError, data_root
from sortweave.data._load import load
from sortweave.data._outlines import OUTLINES
from sortweave.data._ranges import Ranges, row_blocks
from sortweave.data._samples import Batches, Split
from sortweave.data._scaling import Scaling
from sortweave.data._series import WindowSplit, interpolated, windows
from sortweave.data._splits import fixed_permutation, hold_out

if TYPE_CHECKING:
    from sortweave.data._clock import Clock
    from sortweave.data._season import find_season, periods_of
    from sortweave.data._timeline import Timeline, as_times, likeliest_reading

__all__ = ["Dataset", "load"]
# Training on images should not wait for pandas or SciPy.
__getattr__ = lazy_getattr(
    __name__,
    {
        "_clock": ["Clock"],
        "_season": ["find_season", "periods_of"],
        "_timeline": ["Timeline", "as_times", "likeliest_reading"],
    },
)
