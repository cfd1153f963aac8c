"""A table of text, for a terminal, Markdown or LaTeX. No cell is ever read as markup."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from sortweave._reports._latex import latex_table


@dataclass(frozen=True)
class TextTable:
    """Headings that start with ">" mark columns of numbers. Empty columns are left out."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    @property
    def _filled(self) -> list[int]:
        return [i for i in range(len(self.headings)) if not i or any(r[i] for r in self.rows)]

    @property
    def numeric(self) -> list[bool]:
        return [self.headings[i].startswith(">") for i in self._filled]

    @property
    def cells(self) -> list[list[str]]:
        """The headings, then the rows."""
        headings = [heading.removeprefix(">") for heading in self.headings]
        return [[row[i] for i in self._filled] for row in [headings, *self.rows]]

    def text(self) -> str:
        widths = [max(map(cell_len, column)) for column in zip(*self.cells, strict=True)]

        def padded(cell: str, width: int, numeric: bool) -> str:
            space = " " * (width - cell_len(cell))
            return space + cell if numeric else cell + space

        lines = ("  ".join(map(padded, row, widths, self.numeric)) for row in self.cells)
        return "\n".join(line.rstrip() for line in lines)

    def markdown(self) -> str:
        heading, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in self.cells)
        rule = "".join("|--:" if numeric else "|---" for numeric in self.numeric) + "|"
        parts = [f"## {_markdown(self.title)}", "\n".join([heading, rule, *rows])]
        return "\n\n".join([*parts, *map(_markdown, self.notes)]) + "\n"

    def latex(self) -> str:
        return latex_table(self.title, self.cells, self.numeric, self.notes)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text).replace("\n", " ")
