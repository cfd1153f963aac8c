"""Saving and loading models. Use these as `sortweave.save` and `sortweave.load`."""

from sortweave.checkpoints._container import digest, read_tensors, write_tensors
from sortweave.checkpoints._models import load, save, tensor_state

__all__ = ["load", "save"]
