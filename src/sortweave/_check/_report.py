"""The faults of a series, shown so that a technician can act on them."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sortweave._arrays import Array
from sortweave._check._column import column_of
from sortweave._check._faults import ALL, Fault, Faults
from sortweave._check._grades import FAIL, FLAG_NAMES, MISSING, NOT_EVALUATED, PASS, SUSPECT
from sortweave._check._inspection import Inspection
from sortweave._quantities import Counter, Direction
from sortweave._reports import COLORS, Picture, Section, TextTable, draw_on_graph, picture
from sortweave._series import column_name
from sortweave._verdict import SIZE, STRIP, legend_below, on_wall_clock, time_axes
from sortweave._wording import counted, listed
from sortweave.graphs import Graph

_PRINTED, _PICTURED, _LISTED, _WORST_SENSORS = 5, 8, 20, 5
_MAP_CELLS, _MAP_ROWS = 500, 60
_MOST_LINES, _MOST_POINTS = 6, 2_000
# From the least grave up. A cell of the map shows the gravest among its readings.
_MAP_COLORS = {
    MISSING: "0.8",
    NOT_EVALUATED: "#d5e8f5",
    PASS: "white",
    SUSPECT: "#f0c050",
    FAIL: "#b02a00",
}


class FaultReport:
    def __init__(self, inspection: Inspection, faults: Faults, graph: Graph) -> None:
        self._found, self._layout, self._graph = inspection, inspection.series.layout, graph
        self._faults, self.table = faults
        self._rows = list(self.table.itertuples())
        self._times = inspection.series.timeline.times()
        on_rows = inspection.flags[inspection.series.timeline.steps]
        self._is_column = inspection.series.places.ravel() >= 0
        self._by_column = {flag: (on_rows == flag).sum(0) * self._is_column for flag in FLAG_NAMES}
        self.counts = {flag: int(each.sum()) for flag, each in self._by_column.items()}
        self._readings = (on_rows != MISSING).sum(0)

    def answer(self) -> str:
        total = self._readings.sum()
        parts = [
            f"{_share(self.counts[flag] / total)} {what}"
            for flag, what in [
                (FAIL, "fail (emptied)"),
                (SUSPECT, "are suspect (kept)"),
                (NOT_EVALUATED, "could not be evaluated"),
            ]
            if self.counts[flag]
        ]
        faults = counted(len(self._faults), "fault") if self._faults else "No fault"
        none_fail = "" if self.counts[FAIL] else " None fails."
        if not parts:
            return f"{faults}. All {total:,} readings pass."
        return f"{faults}. Of {total:,} readings, {listed(parts)}.{none_fail}"

    def _gravest(self) -> TextTable:
        rows = [
            [
                _name(row),
                FLAG_NAMES[row.flag],
                self._ends(fault)[0],
                f"{row.readings:,}",
                row.reason,
            ]
            for fault, row in zip(self._faults[:_LISTED], self._rows, strict=False)
        ]
        notes = [f"These are {_LISTED} of {len(self._faults):,}."] * (len(self._faults) > _LISTED)
        headings = ["Where", "Flag", "From", ">Readings", "Why"]
        return TextTable("The gravest faults", headings, rows, notes)

    def printed(self) -> str:
        """The gravest, in lines that are short enough for a terminal."""
        lines = []
        for fault, row in zip(self._faults[:_PRINTED], self._rows, strict=False):
            when = " to ".join(self._ends(fault))
            lines += [f"{_name(row)}: {FLAG_NAMES[row.flag]}, {when}", f"  {row.reason}"]
        return "\n".join(lines)

    def _ends(self, fault: Fault) -> list[str]:
        """Its first time, and its last if that is another."""
        return list(self._times[[fault.first, fault.last]].astype(str).unique())

    def _by_sensor(self, counts: Array) -> Array:
        return counts.reshape(-1, len(self._layout.sensors)).sum(0)

    def _worst_sensors(self) -> TextTable:
        readings = self._by_sensor(self._readings).clip(1)
        failed, suspect = (self._by_sensor(self._by_column[f]) / readings for f in (FAIL, SUSPECT))
        missing = self._by_sensor(self._by_column[MISSING])
        own = self.table.sensor.value_counts()
        rows = [
            [
                name := self._layout.sensors[sensor],
                *map(_share, (failed[sensor], suspect[sensor])),
                _share(missing[sensor] / (missing + readings)[sensor]),
                f"{own.get(name, 0):,}",
            ]
            for sensor in np.lexsort([-suspect, -failed])[:_WORST_SENSORS]
            if failed[sensor] or suspect[sensor]
        ]
        headings = ["Sensor", ">Fail", ">Suspect", ">Missing", ">Faults of its own"]
        return TextTable("The worst sensors", headings, rows)

    def sections(self, about: str) -> list[Section]:
        advice = (
            "A reading fails only where there is little doubt, and `cleaned.csv` leaves it empty. "
            "A suspect one is unusual but may be real, so it stays. Estimates come from the other "
            "sensors. `faults.csv` has all the faults, and `flags.csv` each reading's flag."
        )
        pictures = list(map(self._fault_picture, self._faults[:_PICTURED], self._rows))
        return [
            Section("The faults", [advice], [self._gravest()], pictures),
            Section("Where and when", [about], [self._worst_sensors()], self._overview()),
        ]

    def _overview(self) -> list[Picture]:
        flagged = self._by_column[FAIL] + self._by_column[SUSPECT]
        places = np.flatnonzero(self._is_column)
        caption = "The gravest flag, by sensor and time."
        if len(places) > _MAP_ROWS:
            caption += f" These are the {_MAP_ROWS} columns with the most flagged readings."
            places = np.sort(places[(-flagged[places]).argsort(kind="stable")[:_MAP_ROWS]])
        shares = 100 * self._by_sensor(flagged) / self._by_sensor(self._readings).clip(1)
        health = draw_on_graph, self._graph, shares, "Fail or suspect %"
        return [
            replace(
                picture(caption, (10, 1.4 + 0.13 * len(places)), self._draw_map, places), wide=True
            ),
            picture("Each sensor's health, on the graph.", SIZE, *health),
        ]

    def _column_name(self, place: int) -> str:
        channel, sensor = divmod(place, len(self._layout.sensors))
        return column_name((self._layout.targets[channel], self._layout.sensors[sensor]))

    def _draw_map(self, figure: Figure, places: Array) -> None:
        starts = np.unique(np.linspace(0, len(self._times), _MAP_CELLS, endpoint=False).astype(int))
        ranks = np.zeros(MISSING + 1, np.uint8)
        ranks[list(_MAP_COLORS)] = range(len(_MAP_COLORS))
        gravest = np.maximum.reduceat(ranks[self._found.flags[:, places]], starts)
        times, rows = on_wall_clock(self._times)[starts], np.arange(len(places))
        axes, colors = time_axes(figure, times, ""), ListedColormap(list(_MAP_COLORS.values()))
        axes.pcolormesh(
            times, rows, gravest.T, cmap=colors, vmin=-0.5, vmax=colors.N - 0.5, rasterized=True
        )
        axes.set_yticks(rows, [self._column_name(place)[:30] for place in places], size=7)
        axes.invert_yaxis()
        patches = [Patch(color=c, label=FLAG_NAMES[f]) for f, c in _MAP_COLORS.items() if f != PASS]
        figure.legend(handles=patches[::-1], loc="outside lower center", ncols=len(patches))

    def _fault_picture(self, fault: Fault, row: Any) -> Picture:
        caption = f"{_name(row)}: {FLAG_NAMES[row.flag]}. {row.reason}"
        return picture(caption, STRIP, self._draw_fault, fault)

    def _draw_fault(self, figure: Figure, fault: Fault) -> None:
        found, margin = self._found, max(24, (fault.last - fault.first) // 2)
        rows = slice(max(0, fault.first - margin), fault.last + margin + 1)
        places, times = self._shown(fault), on_wall_clock(self._times[rows])
        title = self._column_name(places[0])
        if len(places) > 1:
            channel = self._layout.targets[places[0] // len(self._layout.sensors)]
            title = ", ".join(filter(None, [channel, f"{len(places)} of the sensors"]))
        axes = time_axes(figure, times, title)
        for place in places:
            column, first = column_of(found.series, place), place == places[0]
            rises = isinstance(column.quantity, Counter) and fault.description.kind != "spike"
            values = (column.signal if rises else column.readings)[rows]
            style = "." if isinstance(column.quantity, Direction) else "-"
            label = ("Rises" if rises else "Readings") if first else None
            axes.plot(times, values, style, color="k", lw=0.6, ms=1, label=label, rasterized=True)
            if len(places) == 1 and (rises or not isinstance(column.quantity, Counter)):
                self._draw_estimate(axes, times, (rows, place), style)
            for flag in (SUSPECT, FAIL):
                if (flagged := found.flags[rows, place] == flag).any():
                    axes.plot(
                        times[flagged],
                        values[flagged],
                        ".",
                        ms=6 if len(times) < 200 else 2.5,
                        color=_MAP_COLORS[flag],
                        label=FLAG_NAMES[flag].capitalize() if first else None,
                        rasterized=True,
                    )
        if fault.flag == MISSING:
            span = on_wall_clock(self._times[[fault.first, fault.last]])
            axes.axvspan(*span, color="0.9", zorder=0, label="Silent")
        legend_below(figure, 3)

    def _draw_estimate(
        self, axes: Axes, times: Array, cells: tuple[slice, int], style: str
    ) -> None:
        found = self._found
        line: dict[str, Any] = {"color": COLORS[0], "zorder": 1, "rasterized": True}
        axes.plot(times, found.estimates[cells], style, lw=0.7, ms=1, label="Estimate", **line)
        if style == "-" and len(times) < _MOST_POINTS:
            band = found.low[cells], found.high[cells]
            axes.fill_between(times, *band, alpha=0.25, lw=0, label="80% band", **line)

    def _shown(self, fault: Fault) -> list[int]:
        """A group's fault shows best in its smoothest channel."""
        habits, sensors = self._found.habits, len(self._layout.sensors)
        places = [place for place in fault.group.places.tolist() if self._is_column[place]]
        smoothest = min(
            places, key=lambda i: np.nan_to_num(habits[i].jump / habits[i].width, nan=9)
        )
        return [place for place in places if place // sensors == smoothest // sensors][:_MOST_LINES]


def _name(row: Any) -> str:
    if row.sensor == ALL:
        return "All sensors" if row.channel in ("", ALL) else f"{row.channel}, all sensors"
    return (
        f"{row.sensor}, all channels"
        if row.channel == ALL
        else column_name((row.channel, row.sensor))
    )


def _share(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
