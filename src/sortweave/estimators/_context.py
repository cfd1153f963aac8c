"""What the imputer sees around a row, and hiding readings as real gaps do."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from sortweave.data import Split, interpolated, windows
from sortweave.estimators._encoding import Signals, live_steps
from sortweave.estimators._series_base import sometimes

_MARGIN = 24  # rows beyond the window, on each side, in which a gap's ends are looked for
_CELL_RATE, _DEAD_RATE, _STRETCH_RATE, _NO_PHASE_RATE = 0.05, 0.03, 0.1, 0.1


@dataclass(frozen=True)
class Context:
    signals: Signals
    window: int

    @property
    def _reach(self) -> int:
        return self.window // 2 + _MARGIN

    def around(self, steps: Tensor) -> Tensor:
        """The warped rows around each step, as (steps, rows, channels, sensors)."""
        return windows(self._warped, steps - self._reach, 2 * self._reach + 1)

    @cached_property
    def _warped(self) -> Tensor:
        return self.signals.encoding.scale.warp(self.signals.targets)

    @cached_property
    def live(self) -> Tensor:
        return live_steps(self.signals.targets)

    def with_readings_hidden(self, steps: Tensor, training: bool) -> Split:
        """The inputs for these steps, and what their hidden readings add to the interpolation."""
        x, hidden = self.around(steps), self.gaps_like_real(len(steps))
        inputs, base = self.network_inputs(x.masked_fill(hidden, torch.nan), steps, training)
        middle = self._reach
        return Split(inputs, (x[:, middle] - base).masked_fill(~hidden[:, middle], torch.nan))

    def gaps_like_real(self, count: int) -> Tensor:
        """The gaps around other rows, with some single cells, stretches and whole sensors, so that
        a series without gaps teaches too."""
        size, (channels, sensors) = 2 * self._reach + 1, self._warped.shape[1:]
        rows = torch.randint(len(self._warped), (count, 1)) + torch.arange(size) - self._reach
        gaps = self._gaps[rows.clamp(0, len(self._warped) - 1)]
        ends = torch.rand(2, count, 1, 1, sensors) ** 3 * self._reach
        offsets = torch.arange(size)[:, None, None] - self._reach
        stretch = (offsets >= -ends[0]) & (offsets <= ends[1])
        gaps |= stretch & sometimes(_STRETCH_RATE, count, 1, 1, sensors)
        gaps |= sometimes(_DEAD_RATE, count, 1, 1, sensors)
        return gaps | sometimes(_CELL_RATE, count, size, channels, sensors)

    @cached_property
    def _gaps(self) -> Tensor:
        """The series' gaps, without the long breaks, in which there is nothing to learn from."""
        near = torch.zeros(len(self._warped), dtype=torch.bool)
        for shift in range(-self._reach, self._reach + 1):
            near[(self.live + shift).clamp(0, len(near) - 1)] = True
        return self._warped.isnan() & near[:, None, None]

    def network_inputs(
        self, x: Tensor, steps: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Inputs of (steps, features, sensors), and the interpolation that the outputs add to."""
        neighbors, middle = self.signals.encoding.neighbors, slice(self._reach, self._reach + 1)
        window = slice(_MARGIN, _MARGIN + 2 * (self.window // 2) + 1)
        line = interpolated(x)
        base = line.values[:, middle]
        sums, present = neighbors.sums(x)
        near = sums / present
        # What a sensor reads above its neighbours changes more slowly than either does.
        offset = interpolated(x - near).values[:, middle]
        near = interpolated(near).values
        features = [
            line.values[:, window] - base,
            base,
            x[:, window].isnan().float(),
            near[:, window] - base,
            near[:, middle] + offset - base,
            neighbors.mean(base).nan_to_num() - base,
            *(rows[:, middle].clamp(max=2 * self._reach).log1p() for rows in line[1:]),
            present[:, middle],
        ]
        phases = self.signals.phase_features(steps)
        if training:
            phases = phases * ~sometimes(_NO_PHASE_RATE, len(x), 1, 1)
        return torch.cat([*(each.flatten(1, 2) for each in features), phases], 1), base[:, 0]
