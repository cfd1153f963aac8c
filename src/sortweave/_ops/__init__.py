"""The layers' arithmetic on plain tensors: one folder per operation, one file per backend."""

from sortweave._ops import _openmp  # noqa: F401  (it must see a fork that precedes any kernel)
from sortweave._ops._backends import BACKENDS, is_transformed, reads_memory, without_loading_kernels
from sortweave._ops._layout import in_layout, is_channels_last
from sortweave._ops._precision import at_least_float32, autocast_dtype, without_autocast

__all__ = [
    "BACKENDS",
    "at_least_float32",
    "autocast_dtype",
    "in_layout",
    "is_channels_last",
    "is_transformed",
    "reads_memory",
    "without_autocast",
    "without_loading_kernels",
]
