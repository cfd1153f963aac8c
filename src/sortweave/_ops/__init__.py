"""The layers' arithmetic on plain tensors: one folder per operation, one file per backend."""

from sortweave._ops._backends import BACKENDS

__all__ = ["BACKENDS"]
