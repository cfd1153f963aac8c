"""The Python in the README and docs/ runs, and their links and tables stay true."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from docs import make_reference
from sortweave._cli import app
from sortweave.studies import _frames, _study
from sortweave.training import _recipe

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page)), page.name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_key_and_column_is_documented():
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    code = " ".join(re.findall(r"`+([^`]+)`+", text))
    tables = [*_recipe.TomlTable.__subclasses__(), *_study.Changes.__subclasses__()]
    names = [key for table in tables for key in table.model_fields]
    names += [*_frames._RUN_COLUMNS, *_frames._SUMMARY_COLUMNS]
    assert [name for name in names if not re.search(rf"\b{name}\b", code)] == []


def test_the_reference_has_every_public_name_as_it_is_today():
    assert [name for name, value in make_reference.public_names() if not value.__doc__] == []
    written = make_reference.PAGE.read_text(encoding="utf-8")
    assert written == make_reference.page(), "Run python docs/make_reference.py"


@pytest.mark.parametrize(
    ("name", "quicker", "rows"),
    [
        ("signals.md", "", 100),
        ("trials.md", "--set max_epochs=2", 10),
        ("series.md", "--set max_epochs=2", 6),
    ],
)
def test_the_walk_from_a_table_to_predictions_works(name, quicker, rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / name
    exec(blocks(page)[0], {})
    lines = re.search(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)[1]
    for line in lines.splitlines():
        line = f"{line} {quicker}" if "--out" in line else line.partition(">")[0]
        run = CliRunner().invoke(app, shlex.split(line)[1:])
        assert run.exit_code == 0, run.stderr
    assert len(run.stdout.splitlines()) == 1 + rows
