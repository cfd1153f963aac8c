"""Saving and loading models. Use these as `sortweave.save` and `sortweave.load`."""

from sortweave.checkpoints._container import digest, read_tensors, write_tensors
from sortweave.checkpoints._fit import tensor_state
from sortweave.checkpoints._models import load, save

__all__ = ["load", "save"]
