"""The examples in the README and docs/ run, and their links and tables stay true."""

import re
import shlex
import shutil
import subprocess
import sys
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import sortweave
from sortweave import studies, training
from sortweave._cli import app
from sortweave.studies import _frames, _study
from sortweave.studies._reader import read_study
from sortweave.training import _recipe
from sortweave.training._recipe_reader import read_recipe
from tests.public import public_names

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
QUICKER = {
    "fit": "--set max_epochs=2",
    "forecast": "--set max_epochs=2",
    "impute": "--set max_epochs=2",
    "check": "--set max_epochs=2",
    "train": "--set training.epochs=1 --set training.frozen_epochs=0",
    "study": "--seeds 2 --workers 1 --set data.train_limit=20 --set data.test_limit=10",
}
NOT_RUN = ("make", "source", "pip", "dask", ".venv/bin/python")
PREDICTED_ROWS = {"predictions.csv": 100, "gestures.csv": 10, "next.csv": 6}


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    """Each block's language and text, and the file that the page says to save it as."""
    pattern = r"(?:as `([\w.]+)`:\n\n)?```(python|sh|toml|csv)\n(.*?)```"
    return re.findall(pattern, text_of(page), re.DOTALL)


class OnlyRead(BaseException):
    """Ends a dry run, or a command that needs a download, once its names and keys are checked."""


@pytest.fixture
def _offline(monkeypatch):
    run, fit = studies.run, training.fit

    def only_read(study, **options):
        read_study(study, **{key: options[key] for key in ("scale", "variants", "overrides")})
        raise OnlyRead

    def run_or_read(study, **options):
        offline = isinstance(study, dict) or study == "quickstart"
        return (run if offline else only_read)(study, **options)

    def fit_or_read(recipe, **options):
        if not re.search("mnist|cifar", recipe if isinstance(recipe, str) else ""):
            return fit(recipe, **options)
        read_recipe(recipe, options["overrides"])
        raise OnlyRead

    monkeypatch.setattr(studies, "run", run_or_read)
    monkeypatch.setattr(studies, "estimate", only_read)
    monkeypatch.setattr(training, "fit", fit_or_read)


@pytest.fixture
def _no_pretrained_model(monkeypatch):
    """A plain function takes its place: the last value, in the pretrained model's shapes."""

    def predict_quantiles(sensors, horizon, quantile_levels):
        quantiles = sensors[:, -1:, None].expand(-1, horizon, len(quantile_levels))
        return quantiles, quantiles[..., 0]

    model = SimpleNamespace(predict_quantiles=predict_quantiles)
    pipeline = SimpleNamespace(from_pretrained=lambda name: model)
    monkeypatch.setitem(sys.modules, "chronos", SimpleNamespace(BaseChronosPipeline=pipeline))


def run_line(line):
    program, *words = shlex.split(line, comments=True)
    if [program, *words] == ["make", "demo"]:  # the README goes on with its table
        program, words = "python", [ROOT / "examples/simulated_weather.py", "runs/demo"]
    if program == "python":
        subprocess.run([sys.executable, *words], check=True)
    elif program not in NOT_RUN:
        assert program == "sortweave"
        words, output = (words[:-2], words[-1]) if ">" in words else (words, None)
        try:
            result = CliRunner().invoke(app, [*words, *QUICKER.get(words[0], "").split()])
        except OnlyRead:
            return
        assert result.exit_code == 0, f"{line}\n{result.stderr}"
        if output:
            Path(output).write_text(result.stdout, encoding="utf-8")


@pytest.mark.slow
@pytest.mark.usefixtures("_offline", "_no_pretrained_model")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_page_can_be_followed_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "benchmarks", "benchmarks")  # a page may name a study of the clone's
    monkeypatch.delitem(sys.modules, "my_models", raising=False)
    names = {"__name__": "example"}
    for file, language, code in examples(page):
        if file:
            Path(file).write_text(code, encoding="utf-8")
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for line in code.replace("\\\n", "").splitlines() if language == "sh" else []:
            run_line(line)
    for file, rows in PREDICTED_ROWS.items():
        if f"> {file}" in text_of(page):
            assert len(text_of(Path(file)).splitlines()) == 1 + rows


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", text_of(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_map_of_the_papers_names_what_exists_and_every_study_of_theirs():
    named = set(re.findall(r"`([\w.-]+)`", text_of(ROOT / "docs/papers.md")))
    for name in filter(lambda name: "." in name, named):
        assert callable(reduce(getattr, name.split("."), sortweave))
    ours = {
        "quickstart",
        "forecast-layers",
        "check-owa",
        "deep-ablation",
        "deep-cifar10",
        "deep-off-lattice",
    }
    files = {name for name in named if "-" in name}
    assert files - set(training.recipe_names()) == set(studies.study_names()) - ours


def test_every_key_and_column_is_documented():
    code = " ".join(re.findall(r"`+([^`]+)`+", "\n".join(map(text_of, PAGES))))
    tables = [*_recipe.TomlTable.__subclasses__(), *_study.Changes.__subclasses__()]
    names = [key for table in tables for key in table.model_fields]
    names += [*_frames._RUN_COLUMNS, *_frames._SUMMARY_COLUMNS]
    assert [name for name in names if not re.search(rf"\b{name}\b", code)] == []


def test_every_public_name_has_a_docstring_and_a_place_in_the_reference():
    page = text_of(ROOT / "docs/reference.md")
    for name, value in public_names():
        package, _, member = name.rpartition(".")
        assert value.__doc__, name
        assert member in page if package == "sortweave" else f"::: sortweave.{package}\n" in page
