"""The layers' arithmetic on plain tensors: one folder per operation, one file per backend."""

BACKENDS = ("auto", "torch", "reference")

__all__ = ["BACKENDS"]
