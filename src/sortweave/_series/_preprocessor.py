"""What a model learns about a series before it trains, and the series in those terms."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave._estimator import under_prefix, with_prefix
from sortweave._notes import notify
from sortweave._placement import cpu_by_default
from sortweave._quantities import Quantities
from sortweave._series._dead import dead_sensors
from sortweave._series._layout import Layout
from sortweave._series._opening import Opening
from sortweave._series._scale import Scale
from sortweave._series._series import Series
from sortweave._series._sources import Sources
from sortweave._series._spikes import jump_limits, spikes, wild_readings
from sortweave._series._user_table import UserTable
from sortweave._series._windows import live_steps
from sortweave._time import Clock, Timeline, find_season, periods_of, week_of
from sortweave._wording import option
from sortweave.graphs import Graph, pack_graph

_HARMONICS = (1, 2)
_BATCH_NODES = 2**14  # of all samples together, when nothing is trained


@dataclass(frozen=True)
class Preprocessor:
    layout: Layout
    quantities: Quantities
    encodes: bool  # whether models see each quantity's signals, or else the readings as they are
    clock: Clock
    season: int | None
    periods: list[float]
    follows_wall_clock: bool  # whether a season earlier means the same local time
    week: int | None  # its rows, if the season is a day and the series has a few weeks
    scale: Scale
    jump_limits: Tensor
    believes_rises: bool  # whether jumps may confirm one another. Before version 3 they did not
    sources: Sources
    # For each target signal: whether a sensor without any reading gets its neighbours' mean.
    stands_in: Tensor
    dead: Tensor  # which of those (signals, sensors) have readings, but too few to go by
    opening: Opening

    @classmethod
    def of(
        cls,
        series: Series,
        *,
        graph: Graph | None,
        neighbors: int,
        season: int | None,
        ahead: bool,
        encodes: bool,
    ) -> Self:
        """A `season` of 0 means none. With `ahead`, the sources are those for a forecast."""
        encoding = series.quantities if encodes else Quantities.levels(series.places.shape)
        timeline, targets = series.timeline, encoding.signals_in(len(series.layout.targets))
        values = encoding.encode(series.values, series.wall_times())
        may_jump = encoding.of_signals(lambda each: each.jumps)[:targets]
        limits = np.where(may_jump, np.float32(np.inf), jump_limits(values[:, :targets]))
        values = _without(values, wild_readings(values[:, :targets], limits, hindsight=True))
        scale = Scale.of(values)
        signed = encoding.of_signals(lambda each: (each.given_limits[0] or 0) < 0)
        scale = scale._replace(positive=scale.positive & ~torch.from_numpy(signed))
        if not scale.varies[:targets].any():
            raise nothing_varies()
        if season and season >= timeline.size:
            raise UserValueError(
                f"A season of {season} rows needs more rows than that to fit on; found "
                f"{timeline.size}. Give more rows, or a season of 0 for none."
            )
        scaled = scale.apply(values)
        signals = scale.warp(scaled)[:, :targets].masked_fill(~scale.varies[:targets], torch.nan)
        if season is None:
            season = find_season(signals.flatten(1).numpy(), timeline.clock)
        first, own = int(live_steps(signals)[0]), scale.of_channels(targets)
        dead = dead_sensors(torch.from_numpy(values[:, :targets]), own)
        dead &= torch.from_numpy(encoding.of_signals(lambda each: each.kind != "state")[:targets])
        alike = own.alike(~dead, named=any(series.layout.targets))[:, None]
        return cls(
            layout=series.layout,
            quantities=series.quantities,
            encodes=encodes,
            clock=timeline.clock,
            season=season or None,
            periods=[] if season == 0 else periods_of(season, timeline.clock, timeline.size),
            follows_wall_clock=season in [round(each) for each in timeline.clock.cycles],
            week=week_of(season, timeline.clock, timeline.size),
            scale=scale,
            jump_limits=torch.from_numpy(limits),
            believes_rises=True,
            sources=Sources.of(signals, graph, neighbors, ahead=ahead),
            stands_in=alike | (graph is not None),
            dead=dead & alike,
            opening=Opening.of(scaled[first:], timeline.first + first),
        )

    def pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        tensors |= with_prefix("scale.", self.scale._asdict())
        del tensors["scale.bend"]  # only a robust scale has one
        tensors |= {"jump_limits": self.jump_limits, "opening_bits": self.opening.bits}
        tensors |= {"stands_in": self.stands_in, "dead": self.dead}
        return {
            "graph": pack_graph(self.named(self.sources.correlated), "graph.", tensors),
            "layout": asdict(self.layout),
            "quantities": self.quantities.pack(),
            "encodes": self.encodes,
            "believes_rises": self.believes_rises,
            "clock": asdict(self.clock),
            "season": self.season,
            "periods": self.periods,
            "opening_tick": self.opening.tick,
            "follows_wall_clock": self.follows_wall_clock,
            "week": self.week,
            **self.sources.pack(tensors),
        }

    @classmethod
    def unpack(cls, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> Self:
        """The defaults are for version 1. Before version 3, every column was a level."""
        layout, stored = Layout(**content["layout"]), content.get("quantities")
        infinite = torch.full_like(tensors["scale.center"], torch.inf)
        return cls(
            layout=layout,
            quantities=Quantities.unpack(stored)
            if stored
            else Quantities.levels(layout.cells.shape),
            encodes=content.get("encodes", False),
            believes_rises=content.get("believes_rises", False),
            clock=Clock(**content["clock"]),
            season=content["season"],
            periods=content["periods"],
            follows_wall_clock=content.get("follows_wall_clock", False),
            week=content.get("week"),
            scale=Scale(**under_prefix("scale.", tensors), bend=infinite),
            jump_limits=tensors.get(
                "jump_limits", infinite[: len(layout.targets)].expand(2, -1, -1)
            ),
            sources=Sources.unpack(content, tensors, graph),
            opening=Opening.unpack(tensors, content["opening_tick"]),
            stands_in=tensors.get("stands_in", torch.tensor([[content.get("stands_in", True)]])),
            dead=tensors.get("dead", torch.tensor([[False]])),
        )

    def named(self, graph: Graph) -> Graph:
        """A graph's edges and positions, under the sensors' names."""
        names = self.layout.sensors if self.layout.named else None
        return Graph(graph.edge_index, graph.num_nodes, names=names, positions=graph.positions)

    def read(self, table: Any, what: str = "The series") -> Series:
        """A user's table with the fitted columns, on the fitted clock."""
        given = self.layout.completed(UserTable.of(table, what, self.layout.column_names))
        return Series.of(given, self.layout, self.clock, self.quantities)

    @cpu_by_default()
    def signals(
        self, series: Series, ahead: Array | None = None, *, hindsight: bool = True
    ) -> "Signals":
        """`ahead` are the rows that follow, with the covariates that are known in advance. Without
        `hindsight`, as for a backtest, no reading is judged by a later one."""
        timeline = series.timeline
        values = series.values if ahead is None else np.concatenate([series.values, ahead])
        encoded = self.encoding.encode(values, series.wall_times(len(values) - timeline.size))
        targets, limits = encoded[: timeline.size, : self.target_signals], self.jump_limits.numpy()
        if self.believes_rises:
            wild = wild_readings(targets, limits, hindsight=hindsight)
        else:
            wild = spikes(targets, limits)
        scaled = self.scale.apply(_without(encoded, wild))
        ticks = self.clock.local_ticks(timeline.first + np.arange(len(scaled)))
        turns = np.outer(ticks, [k / period for period in self.periods for k in _HARMONICS]) % 1
        phases = np.concatenate([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)], 1)
        if self.periods and not self._tells_phase(scaled, timeline):
            phases[:] = 0
        shifts = np.rint(ticks - ticks[0] - np.arange(len(ticks))).astype(int)
        shifts = shifts if self.follows_wall_clock else np.zeros_like(shifts)
        return Signals(
            preprocessor=self,
            series=series,
            encoded=encoded,
            wild=self.encoding.any_signal(wild),
            values=scaled,
            phases=torch.from_numpy(phases).float(),
            shifts=torch.from_numpy(shifts),
        )

    def places_in_season(self, series: Series) -> Tensor | None:
        """Each step's place in the season, from 0 to 1, if there is a season and the rows tell."""
        timeline = series.timeline
        encoded = self.encoding.encode(series.values, series.wall_times())
        if not self.season or not self._tells_phase(self.scale.apply(encoded), timeline):
            return None
        period = next(each for each in self.periods if round(each) == self.season)
        ticks = self.clock.local_ticks(timeline.first + np.arange(timeline.size))
        return torch.from_numpy(ticks / period % 1)

    def _tells_phase(self, scaled: Tensor, timeline: Timeline) -> bool:
        """Whether the rows say where in the season they are. A note says so if they do not."""
        if self.clock.dated or timeline.times(0, 1)[0] != 0:
            return True
        if self.opening.is_in(scaled, timeline.first):
            return True
        notify(
            "These rows have no times and do not begin as the fitted ones did, so their place in "
            "the season is unknown and is not used. Number them on from the fitted rows, with "
            f"{option('index')}."
        )
        return False

    @property
    def batch_steps(self) -> int:
        return max(1, _BATCH_NODES // len(self.layout.sensors))

    @cached_property
    def encoding(self) -> Quantities:
        return self.quantities if self.encodes else Quantities.levels(self.quantities.codes.shape)

    @cached_property
    def target_signals(self) -> int:
        """How many of the signals stand for the channels to estimate. They come first."""
        return self.encoding.signals_in(len(self.layout.targets))

    @cached_property
    def known_signals(self) -> int:
        """The same for the covariates that are known in advance, which come last."""
        others = len(self.layout.channels) - len(self.layout.known)
        return len(self.scale.center) - self.encoding.signals_in(others)

    @cached_property
    def target_scale(self) -> Scale:
        return self.scale.of_channels(self.target_signals)

    @cached_property
    def spare_signals(self) -> Tensor:
        """Which of (signals, sensors) only the other sensors of their channel need."""
        channels = self.encoding.channel_of_signal
        ranks = np.arange(len(channels)) - channels.searchsorted(channels)
        return torch.from_numpy(ranks[:, None] >= self.encoding.of_signals(lambda each: each.width))

    @cached_property
    def varied(self) -> Array:
        """Which of (target channels, sensors) varied in training."""
        return self.encoding.any_signal(self.target_scale.varies.numpy())

    def unscaled(self, scaled: Tensor, history: Array) -> Tensor:
        """Estimates of the targets' signals. What never was negative stays so, and a sensor that
        has no reading at all gets the mean of its neighbours, or else stays empty."""
        scale, history = self.target_scale, history[:, : self.target_signals]
        values = scale.undo(scaled)
        positive = scale.positive & torch.from_numpy(~(history < 0).any(0))
        values = torch.where(positive, values.clamp(0), values)
        if (silent := scale.empty & torch.from_numpy(np.isnan(history).all(0))).any():
            others = values.masked_fill(silent, torch.nan)
            stand_in = self.neighbors_mean(others)
            values = torch.where(silent & ~stand_in.isnan(), stand_in, values)
            values = values.where(self.stands_in, others)
        return values

    def neighbors_mean(self, values: Tensor) -> Tensor:
        """Along the last axis. For a sensor whose sources have no value, it is that of all."""
        near = self.sources.mean(values, weighted=False)
        return torch.where(near.isnan(), values.nanmean(-1, keepdim=True), near)


@dataclass(frozen=True)
class Signals:
    """A series as models read it."""

    preprocessor: Preprocessor
    series: Series
    encoded: Array  # (steps, signals, sensors): what each quantity shows of its readings
    wild: Array  # which of the series' targets were left out
    values: Tensor  # the signals without those, scaled; NaN is missing
    phases: Tensor  # (steps, sines)
    shifts: Tensor  # the steps by which summer time has moved the clock, at each step

    @cached_property
    def targets(self) -> Tensor:
        """The signals to predict, without the sensors that never varied in training."""
        varies = self.preprocessor.target_scale.varies
        values = self.values[:, : len(varies)]
        return values if varies.all() else values.masked_fill(~varies, torch.nan)

    def phase_features(self, steps: Tensor) -> Tensor:
        """The phases as (steps, sines, sensors)."""
        return self.phases[steps, :, None].expand(-1, -1, self.values.shape[2])


def nothing_varies() -> UserValueError:
    return UserValueError(
        "Expected a sensor whose readings vary; found that all are empty or constant. Check the "
        "columns, and the value that means missing."
    )


def _without(values: Array, wild: Array) -> Array:
    if not wild.any():
        return values
    values = values.copy()
    values[: len(wild), : wild.shape[1]][wild] = np.nan
    return values
