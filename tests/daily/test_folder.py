"""The folder survives a kill, two updates at once and a careless command, and is published."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sortweave import UserError, daily
from tests.daily.folders import TABLES, check, contents, marks, read, saved
from tests.helpers import command

DAY = "2024-01-10", "2024-01-10"


def test_a_kill_at_any_moment_leaves_the_old_folder_or_the_new(series, monkeypatch):
    """The folder is copied before each change of it, as a kill would leave it."""
    old, copies, in_turn = contents(), [], threading.Lock()

    def copying_first(change):
        def changed(*paths, **options):
            with in_turn:
                shutil.copytree("out", copy := f"killed/{len(copies)}")
                copies.append(copy)
                return change(*paths, **options)

        return changed

    new_rows, mark = saved(series[720:744]), marks(("a", *DAY, "faulty"))
    with monkeypatch.context() as patch:
        for name in ("replace", "rename", "rmdir"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        daily.update("out", new_rows, marks=mark)
    new, outcomes = contents(), []
    for copy in copies:
        daily.update(copy)
        outcomes.append([old, new].index(contents(copy)))
    assert outcomes == sorted(outcomes)
    assert min(outcomes.count(0), outcomes.count(1)) > 5
    daily.update(copy := copies[outcomes.count(0) - 1], new_rows, marks=mark)
    assert [contents(copy)[name] for name in TABLES] == [new[name] for name in TABLES]


@pytest.mark.slow
def test_a_killed_process_leaves_no_lock_behind(series):
    script = (
        "import os, signal, sys; from sortweave._cli import main\n"
        "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)\nmain()"
    )
    old = contents()
    killed = subprocess.run([sys.executable, "-c", script, "update", "out", saved(series[720:744])])
    assert (killed.returncode, contents()) == (-signal.SIGKILL, old)
    assert daily.update("out", "new.csv").rows == 24


def test_two_updates_at_once_take_turns(series):
    days = [saved(series[start : start + 24], f"{start}.csv") for start in (720, 744)]
    with ThreadPoolExecutor() as pool:
        assert [each.rows for each in pool.map(lambda day: daily.update("out", day), days)] == [
            24,
            24,
        ]
    assert read("cleaned.csv")[720:].equals(series[720:768])


def test_overwrite_spares_rows_and_marks_that_exist_nowhere_else(series):
    daily.update("out", series[720:744], marks=marks(("a", *DAY, "faulty")))
    before, old, whole = contents(), saved(series[:720], "old.csv"), saved(series[:744], "all.csv")
    for line, lost in [
        (f"check {old}", "rows and marks"),
        (f"check {whole}", "holds marks"),
        (f"check {old} --marks marks.csv", "holds rows that"),
        (f"impute {whole}", "rows and marks"),
    ]:
        assert lost in command(f"{line} --out out --overwrite", 2).stderr
    assert contents() == before
    check(whole, marks="marks.csv", overwrite=True)
    assert read("cleaned.csv").a[DAY[0]].isna().all()


def test_a_table_that_was_edited_is_never_replaced(series):
    Path("out/faults.csv").write_text("my notes")
    assert "Rename or delete it" in command(f"update out {saved(series[720:744])}", 2).stderr
    Path("out/faults.csv").rename("out/notes.csv")
    command("update out new.csv")
    assert contents()["faults.csv"].startswith(b"sensor,")
    assert contents()["notes.csv"] == b"my notes"


@pytest.mark.parametrize("name", ["rows.parquet", "history.json", "grades.npz", "result.json"])
def test_a_folder_that_lacks_its_history_says_so(series, name):
    Path("out", name).unlink()
    with pytest.raises(UserError, match="Restore it from a copy"):
        daily.update("out", series[720:744])


def test_another_folder_is_refused_and_none_is_made():
    assert "Check your archive" in command("update nowhere", 2).stderr
    assert not Path("nowhere").exists()


def test_impute_publishes_one_long_table(series):
    series.iloc[730:733, 0] = np.nan
    daily.update("out", series[720:744], marks=marks(("e", *DAY, "faulty")))
    command("impute out --out filled --set max_epochs=1 --quiet")
    table = pd.read_parquet("filled/readings.parquet")
    assert " ".join(table) == "time sensor channel raw value flag filled lower upper"
    wide = table.pivot(index="time", columns="sensor")
    np.testing.assert_array_equal(wide.raw, series[:744])
    np.testing.assert_array_equal(wide.flag, read("flags.csv"))
    np.testing.assert_array_equal(wide.filled, read("cleaned.csv").isna())
    np.testing.assert_allclose(wide.value, read("filled.csv", "filled"), rtol=1e-14)
    fills, kept = table[table.filled], table[~table.filled]
    assert len(fills) == 47 + 24 + 3
    assert ((fills.lower < fills.value) & (fills.value < fills.upper)).all()
    assert kept.value.equals(kept.raw)
    assert kept.lower.isna().all()
    assert "as `check` read it" in command("impute out --resample 1D", 2).stderr
