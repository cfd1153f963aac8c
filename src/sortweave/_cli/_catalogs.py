"""`sortweave recipes` and `sortweave studies`."""

import tomllib
from collections.abc import Callable
from typing import Annotated

import typer

from sortweave._cli._exits import reporting_mistakes

Name = Annotated[str | None, typer.Argument(metavar="[NAME]", help="The one to print, as TOML.")]


def recipes(name: Name = None) -> None:
    """List the built-in recipes, or print one to save and edit."""
    from sortweave.training import recipe_names, recipe_text

    _show(name, recipe_names(), recipe_text)


def studies(name: Name = None) -> None:
    """List the built-in studies, or print one to save and edit."""
    from sortweave.studies import study_names, study_text

    _show(name, study_names(), study_text)


def _show(name: str | None, names: list[str], text: Callable[[str], str]) -> None:
    if name is not None:
        with reporting_mistakes():
            print(text(name), end="")
        return
    width = max(map(len, names))
    for each in names:
        print(f"{each:{width}}  {tomllib.loads(text(each))['description']}")
