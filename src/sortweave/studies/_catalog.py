"""The built-in studies."""

from importlib.resources import files

from sortweave.training import Catalog

STUDIES = Catalog("study", files(__package__) / "builtin", "sortweave studies quickstart")


def study_names() -> list[str]:
    """The names of the built-in studies."""
    return STUDIES.names()


def study_text(name: str) -> str:
    """A built-in study as TOML, with its comments, to be saved and edited."""
    return STUDIES.text(name)
