"""`sortweave recipes`."""

import tomllib
from typing import Annotated

import typer

from sortweave._cli._exits import reporting_mistakes


def recipes(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The recipe to print, as TOML.")
    ] = None,
) -> None:
    """List the built-in recipes, or print one to save and edit."""
    from sortweave.training import recipe_names, recipe_text

    if name is not None:
        with reporting_mistakes():
            print(recipe_text(name), end="")
        return
    names = recipe_names()
    width = max(map(len, names))
    for each in names:
        print(f"{each:{width}}  {tomllib.loads(recipe_text(each))['description']}")
