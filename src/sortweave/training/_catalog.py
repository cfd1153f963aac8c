"""TOML files by name or by path. The built-in ones are package data."""

import os
import tomllib
from collections.abc import Mapping
from copy import deepcopy
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from sortweave._checks import suggestion
from sortweave._errors import UserValueError
from sortweave._files import detect_encoding


class Catalog:
    def __init__(self, noun: str, folder: Traversable, example: str) -> None:
        self._noun, self._folder, self._example = noun, folder, example

    def names(self) -> list[str]:
        names = (file.name for file in self._folder.iterdir())
        return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))

    def text(self, name: str) -> str:
        names = self.names()
        if name not in names:
            raise UserValueError(
                f"The {self._noun} must be one of {', '.join(names)}; "
                f"found {name!r}.{suggestion(name, names)}"
            )
        return (self._folder / f"{name}.toml").read_text(encoding="utf-8")

    def read(
        self, source: str | os.PathLike[str] | Mapping[str, Any]
    ) -> tuple[dict[str, Any], Path | None]:
        """The tables, and their path if they came from a user's file."""
        if isinstance(source, Mapping):
            return deepcopy(dict(source)), None
        if source in (names := self.names()):
            return tomllib.loads(self.text(str(source))), None
        path = Path(source).expanduser()
        if not path.is_file():
            raise UserValueError(
                f"The {self._noun} must be a TOML file or one of {', '.join(names)}; found "
                f"{os.fspath(source)!r}, which is neither.{suggestion(path.name, names)}"
            )
        return self._read_file(path), path

    def _read_file(self, path: Path) -> dict[str, Any]:
        content = path.read_bytes()
        try:
            return tomllib.loads(content.decode(detect_encoding(content) or "utf_8"))
        except UnicodeDecodeError:
            raise UserValueError(
                f"{path} must be text; found other bytes. Save it as UTF-8."
            ) from None
        except tomllib.TOMLDecodeError as error:
            raise UserValueError(
                f"{path} must be TOML; found a fault: {error}. `{self._example}` prints an example."
            ) from None


RECIPES = Catalog("recipe", files(__package__) / "recipes", "sortweave recipes digits-graph")


def recipe_names() -> list[str]:
    """The names of the built-in recipes."""
    return RECIPES.names()


def recipe_text(name: str) -> str:
    """A built-in recipe as TOML, with its comments, to be saved and edited."""
    return RECIPES.text(name)
