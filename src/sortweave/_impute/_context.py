"""What the imputer sees around a row, and hiding readings as real gaps do."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from sortweave._ops.interpolation import interpolated
from sortweave._series import Signals, live_steps, present, sometimes, windows
from sortweave.data import Split

MARGIN = 24  # rows beyond the window, on each side, in which a gap's ends are looked for
_CELL_RATE, _DEAD_RATE, _STRETCH_RATE, _NO_PHASE_RATE = 0.05, 0.03, 0.1, 0.1
_DISTANCES = (2, 4, 12)  # rows to the nearest reading, from which on a cell is of the next depth
DEPTHS = len(_DISTANCES) + 1


def depths(around: Tensor) -> Tensor:
    """How deep in its gap each cell of the middle row lies, as (steps, signals, sensors)."""
    middle = around.shape[1] // 2
    line = interpolated(around, slice(middle, middle + 1))
    rows = line.before.minimum(line.after)[:, 0].contiguous()
    return torch.bucketize(rows, torch.tensor(_DISTANCES).to(rows), right=True)


@dataclass(frozen=True)
class Context:
    signals: Signals
    window: int

    @property
    def reach(self) -> int:
        return self.window // 2 + MARGIN

    def around(self, steps: Tensor) -> Tensor:
        """The warped rows around each step, as (steps, rows, channels, sensors)."""
        return windows(self._warped, steps - self.reach, 2 * self.reach + 1)

    @cached_property
    def _warped(self) -> Tensor:
        return self.signals.preprocessor.scale.warp(self.signals.targets)

    @cached_property
    def live(self) -> Tensor:
        return live_steps(self.signals.targets)

    def with_readings_hidden(self, steps: Tensor, training: bool) -> Split:
        """The inputs for these steps, and what their hidden readings add to the interpolation."""
        x, hidden = self.around(steps), self.gaps_like_real(len(steps))
        shown = (~hidden).view(torch.uint8).float()
        # A division by 0 hides them, many times as fast as `masked_fill`.
        inputs, base = self.network_inputs(x * shown / shown, steps, training)
        middle = self.reach
        return Split(inputs, (x[:, middle] - base).masked_fill(~hidden[:, middle], torch.nan))

    def gaps_like_real(self, count: int) -> Tensor:
        """The gaps around other rows, with some single cells, stretches and whole sensors, so that
        a series without gaps teaches too."""
        size, sensors = 2 * self.reach + 1, self._warped.shape[2]
        rows = torch.randint(len(self._warped), (count, 1)) + torch.arange(size) - self.reach
        gaps = self._gaps.index_select(0, rows.flatten().clamp(0, len(self._warped) - 1))
        gaps = gaps.unflatten(0, rows.shape)
        samples, silent = sometimes(_STRETCH_RATE + _DEAD_RATE, count, sensors).nonzero().T
        ends = torch.rand(2, len(silent), 1) ** 3 * self.reach
        ends += self.reach * sometimes(_DEAD_RATE / (_STRETCH_RATE + _DEAD_RATE), len(silent), 1)
        offsets = torch.arange(size) - self.reach
        gaps[samples, :, :, silent] |= ((offsets >= -ends[0]) & (offsets <= ends[1]))[..., None]
        cells = torch.randint(gaps.numel(), (round(_CELL_RATE * gaps.numel()),))
        return gaps.flatten().index_fill_(0, cells, True).view_as(gaps)

    @cached_property
    def _gaps(self) -> Tensor:
        """The series' gaps, without the long breaks, in which there is nothing to learn from."""
        near = torch.zeros(len(self._warped), dtype=torch.bool)
        for shift in range(-self.reach, self.reach + 1):
            near[(self.live + shift).clamp(0, len(near) - 1)] = True
        return self._warped.isnan() & near[:, None, None]

    def network_inputs(
        self, x: Tensor, steps: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Inputs of (steps, features, sensors), and the interpolation that the outputs add to."""
        sources, half = self.signals.preprocessor.sources, self.window // 2
        window, middle = slice(MARGIN, -MARGIN), slice(half, half + 1)
        line = interpolated(x, window)
        base = line.values[:, middle]
        sums, weights = sources.sums(x)
        near = sums / weights
        # What a sensor reads above its neighbours changes more slowly than either does.
        offset = interpolated(x - near, slice(self.reach, self.reach + 1)).values
        near = interpolated(near, window).values
        features = [
            line.values - base,
            base,
            1 - present(x[:, window]),
            near - base,
            near[:, middle] + offset - base,
            sources.mean(base).nan_to_num() - base,
            *(rows[:, middle].clamp(max=2 * self.reach).log1p() for rows in line[1:]),
            weights[:, window][:, middle],
        ]
        phases = self.signals.phase_features(steps)
        if training:
            phases = phases * ~sometimes(_NO_PHASE_RATE, len(x), 1, 1)
        return torch.cat([*(each.flatten(1, 2) for each in features), phases], 1), base[:, 0]
