import shutil
import subprocess

import pytest

from sortweave._reports import TextTable

NAMES = [
    '\N{GREEK SMALL LETTER ALPHA}=0.5 "soft"',
    "[x]*--y''s ?`z`",
    "_a$\\frac$ & 5%|#~^{<>}",
    "Łódź ß µ °C R² ≥ 3",
    "a\tb\x07\r\n\nc",
    "A message that runs on. " * 12,
    *(f"width={width}" for width in range(70)),
]
TABLE = TextTable(
    "Runs & more",
    ["Variant", "Verdict", *[">Difference"] * 5],
    [[name, "no detectable difference", *["-1.2e-06 to +0.3"] * 5] for name in NAMES],
    ["Mean ± deviation, in %.", "† Published."],
)


def test_signs_symbols_and_pages():
    latex = TABLE.latex()
    assert r"$\alpha$=0.5 \texttt{\char34}soft" in latex
    assert r"{[}x]{*}-{}-y'{}'s ?\textasciigrave{}z" in latex
    assert "& $-$1.2e-06 to +0.3 &" in latex
    assert latex.count(r"\begin{table}") == latex.count("Variant & Verdict") == 3
    assert latex.count("no detectable difference") == len(NAMES)
    assert latex.count("Published.") == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("preamble", ["", r"\usepackage{graphicx}"])
def test_it_compiles_alone_and_with_graphicx_fits_the_page(preamble, tmp_path):
    document = rf"\documentclass{{article}}{preamble}\begin{{document}}"
    (tmp_path / "a.tex").write_text(rf"{document}{TABLE.latex()}\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "a.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout
    assert "Float too large" not in run.stdout
    assert ("Overfull" in run.stdout) == (not preamble)
