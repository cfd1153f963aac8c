"""One HTML file that needs no other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

import jinja2

from sortweave._reports._table import TextTable


@dataclass(frozen=True)
class Picture:
    caption: str
    source: str
    wide: bool = False  # it takes the page's whole width


@dataclass(frozen=True)
class Section:
    title: str
    text: Sequence[str] = ()  # paragraphs, with code between backticks
    tables: Sequence[TextTable] = ()
    pictures: Sequence[Picture] = ()
    keeps_text: bool = False  # otherwise one without a table or a picture is left out


def page(title: str, answer: str, cautions: Sequence[str], sections: Sequence[Section]) -> bytes:
    template = (files(__package__) / "page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pruned = (replace(each, tables=[t for t in each.tables if t.rows]) for each in sections)
    filled = [
        section for section in pruned if section.tables or section.pictures or section.keeps_text
    ]
    content = {"title": title, "answer": answer, "cautions": cautions, "sections": filled}
    return (
        environment.from_string(template).render(content).encode(errors="replace")
    )  # a path may not be text
