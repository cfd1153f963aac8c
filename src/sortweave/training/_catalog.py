"""The built-in recipes, which are TOML files in this package."""

from importlib.resources import files

from sortweave._checks import suggestion

_FOLDER = files("sortweave.training") / "recipes"


def recipe_names() -> list[str]:
    """The names of the built-in recipes."""
    names = (file.name for file in _FOLDER.iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def recipe_text(name: str) -> str:
    """A built-in recipe as TOML, with its comments, to be saved and edited."""
    names = recipe_names()
    if name not in names:
        raise ValueError(
            f"The recipe must be one of {', '.join(names)}; "
            f"found {name!r}.{suggestion(name, names)}"
        )
    return (_FOLDER / f"{name}.toml").read_text(encoding="utf-8")
