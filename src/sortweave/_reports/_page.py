"""One HTML file that needs no other."""

import base64
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from importlib.resources import files
from typing import Any

import jinja2

from sortweave._reports._table import TextTable

_STORED = ("title", "text", "tables", "pictures", "keeps_text")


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
    markup: str = ""  # HTML of our own, which opens the section
    # One section of a page may have scripts. They run in turn, and find this JSON at #data.
    scripts: Sequence[str] = ()
    data: str = ""


def pack_section(section: Section) -> dict[str, Any]:
    """As JSON can hold it. No stored file may bring markup or a script into a page."""
    return {name: each for name, each in asdict(section).items() if name in _STORED}


def unpack_section(content: dict[str, Any]) -> Section:
    tables = [TextTable(**each) for each in content["tables"]]
    pictures = [Picture(**each) for each in content["pictures"]]
    return Section(content["title"], content["text"], tables, pictures, content["keeps_text"])


def page(title: str, answer: str, cautions: Sequence[str], sections: Sequence[Section]) -> bytes:
    pruned = (replace(each, tables=[t for t in each.tables if t.rows]) for each in sections)
    filled = [
        each for each in pruned if each.tables or each.pictures or each.markup or each.keeps_text
    ]
    scripts = [script for section in filled for script in section.scripts]
    text = rendered(
        __package__,
        "page.html",
        title=title,
        answer=answer,
        cautions=cautions,
        sections=filled,
        scripts=scripts,
        # The page runs these scripts and no other.
        allowed=[base64.b64encode(sha256(each.encode()).digest()).decode() for each in scripts],
        # A name in it must not end its element.
        data="".join(section.data for section in filled).replace("<", "\\u003c"),
    )
    return text.encode(errors="replace")  # a path may not be text


def rendered(package: str, template: str, **content: Any) -> str:
    """A package's template, in which all that is filled in stays text."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    source = (files(package) / template).read_text(encoding="utf-8")
    return environment.from_string(source).render(content)
