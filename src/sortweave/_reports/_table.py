"""A table of text, for a terminal, Markdown or LaTeX. No cell is ever read as markup."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After the end of a row, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "\n": " ",
}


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
        heading, *rows = (f"    {' & '.join(map(_latex, row))} \\\\" for row in self.cells)
        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        lines = [
            r"\begin{table}",
            r"  \centering\small",
            rf"  \caption{{{_latex(' '.join([f'{self.title}.', *self.notes]))}}}",
            rf"  \begin{{tabular}}{{{columns}}}",
            *(r"    \hline", heading, r"    \hline", *rows, r"    \hline"),
            r"  \end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text).replace("\n", " ")


def _latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(_LATEX.get(each, each) for each in text))
