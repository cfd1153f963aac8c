"""One trainer, driven by recipes."""

from sortweave.training._catalog import recipe_names, recipe_text
from sortweave.training._fit import fit
from sortweave.training._result import DivergedError, Result

__all__ = ["DivergedError", "Result", "fit", "recipe_names", "recipe_text"]
