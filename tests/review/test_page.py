"""The review, in Chromium. Each opening of a page takes two seconds, so a test asks much of one."""

import numpy as np
import pandas as pd
import pytest

from sortweave._check._faults import faults_of
from sortweave._check._grades import FAIL, MISSING, PASS, SUSPECT
from sortweave._review import _section
from sortweave._review._packing import packed_timeline
from sortweave._time import Timeline
from tests.check.samples import weather
from tests.review.samples import inspection, write_report

pytestmark = pytest.mark.slow

HEADER = "sensor,channel,start,end,verdict,note\n"
IMAGE, SCRIPT = "<img src=x onerror=alert(1)>", '</script><!--,"<b>'


@pytest.fixture
def no_plot(monkeypatch):
    """Plotly takes most of the time that a page needs to open."""
    stand_in = "window.Plotly = { react: (element) => (element.on = () => {}) };"
    monkeypatch.setattr(_section, "_plotly", lambda: stand_in)


def drag(tab, left, right):
    """Between two shares of the plot's width."""
    box, mouse = tab.page.locator("#plot .nsewdrag").first.bounding_box(), tab.page.mouse
    mouse.move(box["x"] + left * box["width"], box["y"] + 30)
    mouse.down()
    mouse.move(box["x"] + right * box["width"], box["y"] + 30, steps=3)
    mouse.up()


def test_reviewing_a_series_with_a_zone_and_hostile_names(tab, tmp_path):
    frame = weather(240, 4).set_axis([IMAGE, SCRIPT, "=1+1", "d"], axis=1)
    frame.index = pd.date_range("2024-10-22", periods=240, freq="h", tz="Europe/Brussels")
    frame.iloc[200:, 3] = np.nan
    # The clocks go back between steps 122 and 123.
    flagged = [
        (slice(100, 124), 1, FAIL),
        ([30, 50], 2, SUSPECT),
        (slice(200, None), 3, MISSING),
    ]
    found = inspection(frame.drop(frame.index[60:100]), *flagged)
    faults = faults_of(found)
    faults.table["ongoing"] = faults.table.flag == MISSING
    tab.open(write_report(tmp_path / "report.html", found, faults))

    assert tab.texts("#faults strong") == [SCRIPT, "d", "=1+1"]
    assert tab.texts("#plot .legend2text") == [IMAGE]
    assert tab.line("Readings")["2024-10-26 04:00:00.000"] == pytest.approx(frame.iloc[100, 1])
    assert min(tab.line("Fail")) == "2024-10-26 04:00:00.000"
    assert tab.text("#thinned") == ""
    tab.page.hover("#plot .nsewdrag >> nth=1", force=True)
    assert IMAGE in tab.page.text_content("#plot .hoverlayer .legend")
    assert tab.page.locator("img, b").count() == 0

    # A silent fault has no readings to rule on. Of two spikes, only those are accepted.
    tab.press("r", "j", "a", "j", "r", "a")
    assert tab.texts("#faults em") == ["rejected", "", "accepted"]
    tab.press("w")
    assert tab.texts("#faults em") == ["rejected", "", ""]
    tab.press("z", "n", "n")
    assert tab.text("#status") == "Stretch 2 of 2: 2024-10-24 02:00."

    for start, end, problem in [
        ("2024-02-30", "", "Write each time like"),
        ("2024-10-25", "2024-10-25", "No row lies"),
    ]:
        tab.type_stretch(start, end)
        tab.press("Enter")
        assert tab.text("#problem").startswith(problem)
        tab.press("Escape")
    tab.type_stretch("2024-10-27", "2024-10-28T01:30Z")
    tab.press("Enter")

    # The middle of the view is at step 41.8, and its end is among the absent rows.
    tab.press("f", "m")
    drag(tab, 0.5, 0.9)
    tab.page.wait_for_selector("#add:focus")
    tab.page.fill("#note", "-cleaned, twice")
    tab.press("Enter")
    name = '"</script><!--,""<b>"'
    assert tab.save() == HEADER + (
        f"{name},,2024-10-26 04:00:00+02:00,2024-10-27 02:00:00+01:00,sound,\n"
        "'=1+1,,2024-10-23 06:00:00+02:00,2024-10-23 06:00:00+02:00,faulty,\n"
        "'=1+1,,2024-10-24 02:00:00+02:00,2024-10-24 02:00:00+02:00,faulty,\n"
        "'=1+1,,2024-10-27 00:00:00+02:00,2024-10-28 02:00:00+01:00,faulty,\n"
        "'=1+1,,2024-10-23 18:00:00+02:00,2024-10-24 11:00:00+02:00,faulty,\"'-cleaned, twice\"\n"
    )

    for field, value, names in [
        ("sensor", "=1+1", ["=1+1"]),
        ("kind", "silent", ["d"]),
        ("grade", "fail", [SCRIPT]),
    ]:
        tab.page.select_option(f"#filter-{field}", value)
        assert tab.texts("#faults strong") == names
        tab.page.select_option(f"#filter-{field}", "")
    tab.page.check("#filter-ongoing")
    assert tab.texts("#faults strong") == ["d"]
    tab.page.uncheck("#filter-ongoing")
    tab.page.check("#filter-open")
    assert tab.texts("#faults strong") == []
    tab.press("g", "Home")
    assert (tab.text("#title"), tab.text("#reason")) == (IMAGE, "It has no fault.")


@pytest.mark.usefixtures("no_plot")
def test_marks_last_until_they_are_applied_and_stay_with_their_folder(tab, tmp_path):
    frame = weather(200, 3).reset_index(drop=True)
    flagged = [(slice(20, 40), 0, FAIL), (slice(60, 70), 1, FAIL), (slice(90, 95), 2, FAIL)]
    path = write_report(tmp_path / "one/report.html", inspection(frame, *flagged))
    tab.open(path)
    tab.press("r", "j", "r")
    first = tab.save()
    assert first == f"{HEADER}a,,20,39,sound,\nb,,60,69,sound,\n"
    tab.press("j", "a")
    tab.open(write_report(tmp_path / "two/report.html", inspection(frame, *flagged)))
    assert tab.texts("#marks li") == []

    # Tomorrow there are rows at both ends. The first mark stands; someone has overruled the second.
    longer = frame.reindex(range(-10, 220), method="nearest")
    found = inspection(longer, *[(slice(s.start + 10, s.stop + 10), *rest) for s, *rest in flagged])
    faults = faults_of(found)
    faults.each.append(faults.each.pop(0)._replace(flag=PASS))
    table = faults.table.iloc[[1, 2, 0]].assign(
        flag=[FAIL, FAIL, PASS], decided_by=["mark", "model", "mark"]
    )
    found.flags[:, 0] = PASS
    tab.open(write_report(path, found, faults._replace(table=table)))
    assert tab.text(".answer").startswith("2 faults.")
    assert tab.texts("#faults em") == ["accepted", "accepted", "rejected"]
    unsaved, overruled = tab.texts("#marks li")
    assert "90 to 94 (not saved)" in unsaved
    assert "will not be saved again" in overruled
    tab.press("j", "j", "w")
    second = tab.save()
    assert second == f"{HEADER}c,,90,94,faulty,\na,,20,39,unmarked,\n"

    # A second file may replace the first at once, but not from a tab that was left open for weeks.
    tab.press("k", "r")
    assert tab.save() == f"{second}c,,90,94,sound,\n"
    tab.page.clock.set_system_time(pd.Timestamp.now() + pd.Timedelta(weeks=3))
    tab.press("k", "r")
    assert tab.save() == f"{HEADER}b,,60,69,sound,\n"


def test_a_thinned_view_says_so_and_shows_its_spike(tab, tmp_path, monkeypatch):
    monkeypatch.setattr(_section, "_DATA_BYTES", 0)
    monkeypatch.setattr(_section, "_LEAST_TRACE_BYTES", 200_000)
    frame = weather(30_000, 2)
    frame.iloc[5_001, 0] = 99  # which no test flagged
    tab.open(write_report(tmp_path / "report.html", inspection(frame, ([9_000], 0, FAIL))))
    assert tab.text("#thinned") == ""
    tab.press("0")
    assert tab.text("#thinned").startswith("Thinned")
    assert tab.line("Readings")[f"{frame.index[5_001]}.000"] == 99
    assert list(tab.line("Fail")) == [f"{frame.index[9_000]}.000"]

    def days():
        ends = pd.to_datetime(
            tab.page.evaluate("document.getElementById('plot').layout.xaxis.range"),
            format="ISO8601",
        )
        return ((ends - frame.index[0]) / pd.Timedelta(days=1)).to_numpy()

    tab.press("f", "+")
    assert days() == pytest.approx([374.25, 375.75])
    tab.press("-", "ArrowRight")
    assert days() == pytest.approx([374.25, 377.25])
    tab.page.evaluate(
        "() => { window.drawn = new Promise((done) => plot.addEventListener('view', done)) }"
    )
    drag(tab, 0.25, 0.75)
    tab.page.evaluate("drawn.then(() => null)")
    assert days() == pytest.approx([372.75, 375.75], abs=0.02)


@pytest.mark.usefixtures("no_plot")
def test_rejecting_a_fault_of_the_network_spares_a_failure_within_it(tab, tmp_path):
    frame = pd.concat({"temp": weather(99, 2), "rh": weather(99, 2, 1)}, axis=1)
    found = inspection(
        frame.reset_index(drop=True), (slice(20, 60), 0, FAIL), frozen=(slice(50, 70), SUSPECT)
    )
    tab.open(write_report(tmp_path / "report.html", found))
    tab.page.click("#overview svg >> nth=3", position={"x": 750, "y": 5})
    tab.press("r")
    assert tab.text("#title").endswith("All sensors: stuck")
    assert tab.save() == f"{HEADER}*,*,50,69,sound,\na,temp,50,59,unmarked,\n"


def test_the_page_writes_and_reads_each_time_as_the_series_has_it(tab):
    hours = pd.date_range("2024-03-01", periods=900, freq="h", tz="America/St_Johns")
    for times in [
        hours,
        hours[(hours.hour > 8) & (hours.hour < 17)],
        pd.date_range("1931-01-31", periods=40, freq="ME"),
        pd.date_range("1600-01-01", periods=40, freq="D", unit="s"),
        pd.date_range("2024-03-20", periods=40, freq="B", tz="Europe/London"),
        pd.date_range("1969-12-31 23:59:59.9", periods=40, freq="12500us"),
        pd.Index(np.arange(-3, 40) / 10),
        pd.Index(np.arange(40) / 3),
        pd.Index(10**12 + 7 * np.arange(40)),
    ]:
        timeline = Timeline.of(times)
        texts, rows = tab.page.evaluate(
            f"""packed => {{
              {_section._own_file("script/timeline.js")}
              const timeline = new (packed.runs ? DatedTimeline : NumberedTimeline)(packed);
              const texts = Array.from({{ length: packed.size }}, (_, step) => timeline.text(step));
              return [texts, texts.map((text) => timeline.rowsBetween(text, text))];
            }}""",
            packed_timeline(timeline),
        )
        read = pd.Timestamp if timeline.clock.dated else float
        assert list(map(read, texts)) == list(timeline.times())
        assert [each for each in rows if each] == [[step, step] for step in timeline.steps]
        assert all(":" in text for text in texts) == timeline.clock.dated


@pytest.mark.usefixtures("no_plot")
def test_without_scripts_the_gravest_faults_can_be_read(browser, tmp_path):
    found = inspection(weather(100, 3), (slice(20, 40), 1, FAIL))
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(write_report(tmp_path / "report.html", found).as_uri())
        text = page.inner_text("body")
    assert text.index("1 fault.") < text.index("#1 b") < text.index("Where and when")
    assert faults_of(found).table.reason[0] in text
    assert "Accept" not in text
