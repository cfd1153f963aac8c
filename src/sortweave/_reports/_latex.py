"""A table as LaTeX that fits the page, and compiles without any package."""

import re
from collections.abc import Iterator, Sequence

_SYMBOLS = {
    "αβγδεζηθικλμνξπρστυφχψω": "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda "
    "mu nu xi pi rho sigma tau upsilon varphi chi psi omega",
    "ΓΔΘΛΞΠΣΦΨΩ": "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
    "±≤≥≠≈∞": "pm leq geq neq approx infty",
}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After the end of a row, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "†": r"\dag{}",
    "\N{MINUS SIGN}": "$-$",
    **{chr(code): " " for code in [*range(32), *range(127, 160)]},
    **{
        character: f"$\\{name}$"
        for characters, names in _SYMBOLS.items()
        for character, name in zip(characters, names.split(), strict=True)
    },
}
_CELL_CHARACTERS, _PAGE_LINES = 32, 32


def latex_table(
    title: str, cells: Sequence[Sequence[str]], numeric: Sequence[bool], notes: Sequence[str]
) -> str:
    """`cells` start with the headings. A table too long for a page becomes several."""
    headings, *rows = cells
    columns = "".join("r" if each else "l" for each in numeric)
    pages, lines = list(_pages(rows)), []
    for page in pages:
        caption = title if page is pages[0] else f"{title}, continued"
        lines += [
            r"\begin{table}[htbp]",
            r"  \centering\small",
            rf"  \caption{{{_escaped(caption)}}}\smallskip",
            r"  \providecommand{\resizebox}[3]{#3}% with graphicx, a wide table shrinks to fit",
            r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"  \begin{{tabular}}{{{columns}}}",
            r"    \hline",
            _row(headings, numeric),
            r"    \hline",
            *(_row(row, numeric) for row in page),
            r"    \hline",
            r"  \end{tabular}}",
        ]
        if notes and page is pages[-1]:
            lines.append(rf"  \par\smallskip\footnotesize\raggedright {_escaped(' '.join(notes))}")
        lines.append(r"\end{table}")
        if page is not pages[-1]:
            lines.append(r"\clearpage")  # LaTeX holds only so many floats that wait for a place
    return "\n".join(lines) + "\n"


def _pages(rows: Sequence[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
    page: list[Sequence[str]] = []
    used = 0
    for row in rows:
        height = 1 + max(map(len, row)) // (_CELL_CHARACTERS + 1)
        if page and used + height > _PAGE_LINES:
            yield page
            page, used = [], 0
        page.append(row)
        used += height
    yield page


def _row(cells: Sequence[str], numeric: Sequence[bool]) -> str:
    return f"    {' & '.join(map(_cell, cells, numeric))} \\\\"


def _cell(text: str, numeric: bool) -> str:
    if numeric:
        return _escaped(re.sub(r"(?<!\w)-(?=\d)", "\N{MINUS SIGN}", text))
    if len(text) > _CELL_CHARACTERS:
        return rf"\parbox[t]{{17em}}{{\raggedright {_escaped(text)}\strut}}"
    return _escaped(text)


def _escaped(text: str) -> str:
    escaped = "".join(_ESCAPES.get(character, character) for character in text)
    return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)  # two would join into a dash or a quote
