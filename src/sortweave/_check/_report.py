"""The faults of a series, shown so that a technician can act on them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sortweave._check._faults import Inspection
from sortweave._check._planting import FAULT_KINDS
from sortweave._reports import COLORS, Section, TextTable, draw_on_graph, picture
from sortweave._series import column_name
from sortweave._verdict import SIZE, STRIP, legend_below, on_wall_clock, time_axes
from sortweave._wording import counted
from sortweave.graphs import Graph

_WORST_SENSORS, _PICTURED, _LISTED = 5, 8, 20
_MAP_CELLS, _MAP_ROWS = 500, 60
_MAP_COLORS = ("white", "0.88", *COLORS[: len(FAULT_KINDS)])  # sound, missing, and each kind


def _size(value: float) -> str:
    return f"{value:+,.0f}" if 100 <= abs(value) < 1e9 else f"{value:+.3g}"


class FaultReport:
    def __init__(self, inspection: Inspection, graph: Graph) -> None:
        layout = inspection.series.layout
        self._inspection, self._layout, self._graph = inspection, layout, graph
        self.faults, self.faulty = inspection.faults(), inspection.faulty()
        self._seen = ~np.isnan(inspection.series.values)
        self._times = inspection.series.timeline.times()
        own_times = inspection.series.step_labels()
        self._located = self.faults.assign(
            column=[
                column_name(key)
                for key in zip(self.faults.channel, self.faults.sensor, strict=True)
            ],
            place=pd.Index(layout.targets).get_indexer(self.faults.channel) * len(layout.sensors)
            + pd.Index(layout.sensors).get_indexer(self.faults.sensor),
            first=own_times.get_indexer(self.faults.start),
            last=own_times.get_indexer(self.faults.end),
            weight=self.faults.score * self.faults.readings,
        )
        self._shares = (self.faulty.sum(0) / self._seen.sum(0).clip(1)).ravel()
        self._ranked = (-self._shares).argsort(kind="stable")[: np.count_nonzero(self._shares)]

    def summary(self) -> str:
        if not len(self.faults):
            return "The table itself shows no fault."
        return (
            f"The table itself shows {counted(len(self.faults), 'fault')} in "
            f"{counted(self.faults.sensor.nunique(), 'sensor')}, with "
            f"{self.faulty.sum() / self._seen.sum():.1%} of its readings."
        )

    def _gravest(self, place: int) -> Any:
        """A column's fault with the most suspicion in all."""
        return next(self._located[self._located.place == place].nlargest(1, "weight").itertuples())

    def _when(self, fault: Any) -> str:
        first, last = self._times[[fault.first, fault.last]].astype(str)
        return first if first == last else f"{first} to {last}"

    def _in_words(self, fault: Any) -> str:
        size = "" if fault.kind == "stuck" else f" of {_size(fault.size)}"
        return f"{fault.kind.capitalize()}{size}, {self._when(fault)}"

    def worst_sensors(self) -> TextTable:
        rows = []
        for place in self._ranked[:_WORST_SENSORS]:
            fault, count = self._gravest(place), (self._located.place == place).sum()
            gravest = self._in_words(fault)
            rows.append([fault.column, f"{self._shares[place]:.1%}", f"{count:,}", gravest])
        return TextTable(
            "The worst sensors", ["Worst sensors", ">Faulty", ">Faults", "The gravest"], rows
        )

    def sections(self, about: str) -> list[Section]:
        height = 1.4 + 0.13 * min(self._shares.size, _MAP_ROWS)
        caption = "The faults by sensor and time."
        if self._shares.size > _MAP_ROWS:
            caption += f" These are the {_MAP_ROWS} with the most faulty readings."
        by_sensor = 100 * self.faulty.sum((0, 1)) / self._seen.sum((0, 1)).clip(1)
        overview = [
            replace(picture(caption, (10, height), self._draw_map), wide=True),
            picture(
                "Each sensor's health, on the graph.",
                SIZE,
                draw_on_graph,
                self._graph,
                by_sensor,
                "Faulty readings %",
            ),
        ]
        stretches = [
            picture(
                f"{self._in_words(fault)}.",
                STRIP,
                self._draw_fault,
                fault,
            )
            for fault in map(self._gravest, self._ranked[:_PICTURED])
        ]
        rows = [
            [
                each.column,
                self._when(each),
                each.kind,
                _size(each.size),
                f"{each.readings:,}",
                f"{each.score:.1f}",
            ]
            for each in self._located.nlargest(_LISTED, "weight").itertuples()
        ]
        headings = ["Sensor", "When", "Kind", ">Size", ">Readings", ">Score"]
        note = (
            "A size is in the readings' units, above or below the estimate. A score of 3 is as "
            "rare as one sound reading in a thousand."
        )
        advice = (
            "Each picture has the gravest fault of one of the worst sensors. The estimate comes "
            "from the other sensors. A real event at one place alone looks like a fault too."
        )
        return [
            Section("The faults", [about, self.summary()], [self.worst_sensors()], overview),
            Section(
                "Where to look first",
                [advice],
                [TextTable("The gravest faults", headings, rows, [note])],
                stretches,
            ),
        ]

    def _draw_map(self, figure: Figure) -> None:
        places = np.sort((-self._shares).argsort(kind="stable")[:_MAP_ROWS])
        starts = np.unique(np.linspace(0, len(self._times), _MAP_CELLS, endpoint=False).astype(int))
        seen = self._seen.reshape(len(self._times), -1)[:, places]
        states = (~np.logical_or.reduceat(seen, starts)).astype(int)
        # The longest come last, and so cover the others.
        for fault in (
            self._located[self._located.place.isin(places)].sort_values("readings").itertuples()
        ):
            first, last = starts.searchsorted([fault.first, fault.last], "right") - 1
            states[first : last + 1, places.searchsorted(fault.place)] = 2 + FAULT_KINDS.index(
                fault.kind
            )
        times = on_wall_clock(self._times)[starts]
        axes, colors = time_axes(figure, times, ""), ListedColormap(_MAP_COLORS)
        rows = np.arange(len(places))
        axes.pcolormesh(
            times, rows, states.T, cmap=colors, vmin=-0.5, vmax=colors.N - 0.5, rasterized=True
        )
        names = [
            column_name((c, s))[:30] for c in self._layout.targets for s in self._layout.sensors
        ]
        axes.set_yticks(rows, [names[place] for place in places], size=7)
        axes.invert_yaxis()
        labels = ("missing", *FAULT_KINDS)
        patches = [
            Patch(color=c, label=each) for c, each in zip(_MAP_COLORS[1:], labels, strict=True)
        ]
        figure.legend(handles=patches, loc="outside lower center", ncols=len(patches))

    def _draw_fault(self, figure: Figure, fault: Any) -> None:
        found, margin = self._inspection, max(24, (fault.last - fault.first) // 2)
        rows = slice(max(0, fault.first - margin), fault.last + margin + 1)
        cell = (rows, *divmod(fault.place, len(self._layout.sensors)))
        times, readings = on_wall_clock(self._times[rows]), found.series.values[cell]
        axes = time_axes(figure, times, f"Sensor {fault.column}")
        axes.plot(times, readings, color="k", lw=0.7, label="Readings")
        axes.plot(times, found.estimates[cell], lw=0.8, label="Estimate")
        axes.fill_between(
            times,
            found.low[cell],
            found.high[cell],
            alpha=0.25,
            lw=0,
            label="80% band",
            rasterized=True,
        )
        flagged = np.where(self.faulty[cell], readings, np.nan)
        axes.plot(
            times,
            flagged,
            ".",
            ms=5 if len(times) < 200 else 2,
            color="C1",
            label="Faulty",
            rasterized=True,
        )
        legend_below(figure, 4)
