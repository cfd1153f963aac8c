"""The size of a check's report, the time to write its faults, and the time until it can be used.

The readings and the flags are made up, so nothing is fitted. It needs chromium on the PATH.
"""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, sync_playwright

from sortweave._check._column import columns_of
from sortweave._check._faults import faults_of
from sortweave._check._grades import FAIL, PASS, SUSPECT, Cause
from sortweave._check._habits import Habits
from sortweave._check._inspection import Inspection
from sortweave._check._report import FaultReport
from sortweave._reports import page
from sortweave._series import Series, UserTable
from sortweave.graphs import Graph

NETWORKS = [(20, "1h", 10), (100, "5min", 50)]  # sensors, their step, and the faults of each
REPEATS = 3


def made_up_year(sensors: int, step: str, faults: int) -> Inspection:
    random = np.random.default_rng(0)
    times = pd.date_range("2023", "2024", freq=step, inclusive="left", tz="Europe/Paris")
    days = np.linspace(0, 365, len(times))[:, None]
    estimates = 15 + 4 * np.sin(2 * np.pi * days) + random.normal(size=sensors)
    values = estimates + random.normal(0, 0.2, estimates.shape)
    flags = np.full(values.shape, PASS, np.uint8, "F")
    for sensor in range(sensors):
        for start in random.integers(len(times), size=faults):
            rows = slice(start, start + random.choice([1, 1, 10, 100]))
            values[rows, sensor] += 5
            flags[rows, sensor] = random.choice([SUSPECT, FAIL])
    series = Series.of(UserTable.of(pd.DataFrame(values.round(2), times).add_prefix("s")))
    habits = [Habits.of(column, within_days=True) for column in columns_of(series)]
    causes = np.full_like(flags, Cause.NEIGHBORS)
    return Inspection(series, flags, 3.0 * flags, causes, estimates, habits, pause=48)


def opening_seconds(browser: Browser, path: Path) -> tuple[float, float]:
    """Until the first fault is drawn: of the page's process, and by the clock."""
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        session = context.new_cdp_session(tab)
        session.send("Performance.enable")
        start = time.perf_counter()
        tab.goto(path.as_uri())
        tab.wait_for_selector("#plot[aria-busy=false]")
        wall = time.perf_counter() - start
        metrics = session.send("Performance.getMetrics")["metrics"]
    return next(each["value"] for each in metrics if each["name"] == "ProcessTime"), wall


def measure(browser: Browser, path: Path, found: Inspection) -> list[str]:
    faults, names = faults_of(found), found.series.layout.sensors
    targets = np.arange(len(names)).repeat(5)
    sources = (targets + np.tile(np.arange(1, 6), len(names))) % len(names)
    graph, writing = Graph(np.stack([sources, targets]), len(names), names=names), []
    for _ in range(REPEATS):
        start = time.process_time()
        report = FaultReport(found, faults, graph)
        path.write_bytes(page("A made-up year", report.answer(), [], report.sections("")))
        writing.append(time.process_time() - start)
    opening = np.median([opening_seconds(browser, path) for _ in range(REPEATS)], 0)
    seconds = [f"{each:.2f}" for each in (np.median(writing), *opening)]
    return [f"{len(faults.each):,}", f"{path.stat().st_size / 1e6:.1f}", *seconds]


def main() -> None:
    print("| A year of | Faults | MB | Writing, CPU s | Opening, CPU s | Opening, wall s |")
    print("|---|--:|--:|--:|--:|--:|")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for sensors, step, faults in NETWORKS:
            found = made_up_year(sensors, step, faults)
            cells = measure(browser, Path(folder, "report.html"), found)
            print(f"| {sensors} sensors at {step} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
