"""A detector that was stored before there were grades. It scores and empties as it did then.

It has no plain tests, and it fails every reading of a stretch that it finds unusual.
"""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sortweave._check._calibration import Calibration
from sortweave._check._grades import FAIL, MISSING, PASS, Cause
from sortweave._check._habits import Habits
from sortweave._check._inspection import Inspection
from sortweave._check._neighbors import (
    Builder,
    has_sources,
    in_scale,
    outputs,
    pack_estimates,
    trusted,
    unpack_estimates,
)
from sortweave._check._network import DetectorNet
from sortweave._check._runs import joined, rows_of, runs_of
from sortweave._check._statistics import (
    WIDTHS,
    Evidence,
    Norms,
    scores_of,
    spike_and_noise,
)
from sortweave._estimator import under_prefix, with_prefix
from sortweave._series import Scale, Series, median, run_lengths, running_median

_ROUNDS = 2
_STUCK_SCORE, _PER_DOUBLING = 1.5, 3  # of a run that is just too long


class Version2(NamedTuple):
    scale: Scale
    calibration: Calibration
    network: DetectorNet
    usual_spreads: Tensor
    norms: dict[str, Tensor]

    @classmethod
    def unpack(cls, tensors: dict[str, Tensor], plain_scale: Scale, build: Builder) -> Self:
        return cls(*unpack_estimates(tensors, plain_scale, build), under_prefix("norms.", tensors))

    def pack(self, tensors: dict[str, Tensor]) -> None:
        pack_estimates(tensors, self.scale, self.calibration, self.usual_spreads)
        tensors |= with_prefix("norms.", self.norms)

    def inspect(self, series: Series, places: Tensor | None, false_alarms: float) -> Inspection:
        x, calibration = in_scale(self.scale, series.values), self.calibration
        norms = Norms(self.norms["sizes"], self.norms["tails"][:, :, None])
        usual, stuck, scores = (
            calibration.usual(places, len(x)),
            self._stuck(x),
            torch.zeros_like(x),
        )
        for _ in range(_ROUNDS):
            sources = trusted(calibration, x, scores)
            estimates, spreads = outputs(self.network, calibration, sources, usual)
            checked = has_sources(calibration, sources)
            evidence = Evidence(x, estimates, spreads / self.usual_spreads, checked)
            offsets = (running_median(evidence.errors, width).abs() for width in WIDTHS)
            statistics = torch.stack([*spike_and_noise(evidence), *offsets])
            scores = scores_of(
                norms.rarities(statistics, calibration, high=0).amax(0), len(statistics)
            )
            scores = scores.maximum(stuck).where(x.isfinite(), torch.nan)
        threshold, flags = -math.log10(false_alarms), np.where(x.isnan(), MISSING, PASS)
        for place, own in enumerate(scores.numpy().T):
            steps = np.flatnonzero(~np.isnan(own))
            flags[steps[rows_of(joined(runs_of(own[steps] >= threshold)))], place] = FAIL
        causes = np.where(stuck >= threshold, Cause.FLAT, Cause.NEIGHBORS)
        in_units = self.scale.undo(estimates.view(series.values.shape)).flatten(1).numpy()
        habits = [Habits()] * x.shape[1]
        return Inspection(series, flags, scores.numpy(), causes, in_units, habits, pause=None)

    def _stuck(self, x: Tensor) -> Tensor:
        """A score for readings that repeat for longer than usual, while the sources' do not."""
        runs = run_lengths(x)
        of_sources = self.calibration.of_sources(runs, lambda found: median(found, 1)).nan_to_num()
        doublings = (runs / self.norms["longest_runs"].maximum(2 * of_sources)).log2()
        return (_STUCK_SCORE + _PER_DOUBLING * doublings).clamp(0).nan_to_num()
