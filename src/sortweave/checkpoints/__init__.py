"""Saving and loading models. Use these as `sortweave.save` and `sortweave.load`."""

from sortweave.checkpoints._models import load, save

__all__ = ["load", "save"]
