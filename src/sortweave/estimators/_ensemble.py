"""What the forecaster and the imputer share: a few residual networks, and their scheme."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from sortweave._checks import (
    check_choice,
    check_int,
)
from sortweave._tasks import REGRESSION, Task
from sortweave.data import WindowSplit
from sortweave.estimators._series_base import (
    TRAINING_ARGUMENTS,
    SeriesEstimator,
    encoding_of,
    error_and_spread_loss,
)
from sortweave.estimators._series_network import LAYERS, SCHEMES, SeriesNet
from sortweave.training import EarlyStopping, Reporter, TrainingTable, global_stream

NETWORK_ARGUMENTS = f"""neighbors: Each sensor's sources, itself included. A computed scheme
            has those that add most to the sensor's own past, and favours a given graph's edges. The
            other layers run on a given graph as it is; in an inferred one, and in one with more
            than 32 edges a sensor, they have those that correlate best.
        layer: "learned" is the receptive graph layer. To see what it adds, "frozen" keeps a random
            scheme, "diffusion" is a diffusion convolution, and "none" sees no neighbour.
        scheme: How "learned" learns. "computed" derives the scheme from how each pair of sensors
            moves, and "free" learns it for each edge. "auto" is computed, or free for an
            imputer with at least 64 rows for each sensor. A small series also tries the other, and
            keeps it if it validates clearly better.
        maps, blocks, kernel_size: The network's width, its residual blocks, and the weights in
            each graph layer's pool.
        owa_features: Append this many ordered averages of the maps in each block.
        dropout, learning_rate, weight_decay, batch_size: For training: by Muon at twice that rate
            for the hidden layers, and by AdamW for the rest.
        {TRAINING_ARGUMENTS}"""


QUANTILES = (0.1, 0.5, 0.9)
_MOST_CELLS_FOR_BOTH = 40_000  # of a series, up to which "auto" tries both schemes
_USUAL_ROWS = 16  # that a sample reads
_CLEAR_LEAD = 0.02  # the other scheme must have so much less error, since one split is noisy


class Lesson(NamedTuple):
    """What one network trains on, and how."""

    splits: dict[str, WindowSplit]
    schedule: dict[str, Any]
    stopping: EarlyStopping


class EnsembleEstimator(SeriesEstimator):
    window_: int
    _usual_scheme = "computed"
    _direct_spreads: ClassVar[bool] = False
    scheme = _scheme = "free"  # for an older pickle

    def _check_options(self, for_trials: bool = False) -> None:
        super()._check_options()
        for name in ("members", "blocks"):
            check_int(name, getattr(self, name))
        check_int("window", 1 if self.window is None else self.window)
        check_choice("layer", self.layer, LAYERS)
        check_choice("scheme", self.scheme, SCHEMES)

    @property
    def scheme_(self) -> str | None:
        encoding_of(self)
        return self._scheme if self.layer == "learned" else None

    def _network(self, scheme: str, features: int, outputs: int, *, spreads: bool) -> SeriesNet:
        sources = self._encoding.sources if scheme == "computed" else None
        return SeriesNet(
            sources.graph if sources else self.graph_,
            features,
            outputs,
            spreads=spreads,
            direct_spreads=self._direct_spreads,
            maps=int(self.maps),
            blocks=int(self.blocks),
            kernel_size=int(self.kernel_size),
            layer=self.layer,
            owa_features=int(self.owa_features),
            dropout=float(self.dropout),
            edge_features=sources.features if sources else None,
        ).float()

    def _member(self, lesson: Lesson, seed: int, member: int) -> SeriesNet:
        """A new network, whose epochs join the history. The first one settles the scheme."""
        Reporter(self.verbose).say(f"Network {member + 1} of {self.members}")
        if member == 0:
            self._scheme = self._first_scheme
        network, history = self._trained(lesson, self._scheme, seed + member)
        if member == 0 and self._tries_both(lesson):
            other = "free" if self._scheme == "computed" else "computed"
            Reporter(self.verbose).say(f"The same with a {other} scheme, to compare")
            rival, its_history = self._trained(lesson, other, seed)
            losses = [lesson.stopping.best(h)["validation_loss"] for h in (history, its_history)]
            if losses[1] < (1 - _CLEAR_LEAD) * losses[0]:
                self._scheme, network, history = other, rival, its_history
        self.history_ += [{"member": member, **epoch} for epoch in history]
        return network

    @property
    def _first_scheme(self) -> str:
        if self.layer != "learned":
            return "free"
        return self._usual_scheme if self.scheme == "auto" else self.scheme

    def _tries_both(self, lesson: Lesson) -> bool:
        cells = lesson.splits["train"].size * len(self._encoding.layout.sensors)
        undecided = self.layer == "learned" and self.scheme == "auto"
        return undecided and "validation" in lesson.splits and cells <= _MOST_CELLS_FOR_BOTH

    def _trained(
        self, lesson: Lesson, scheme: str, seed: int
    ) -> tuple[SeriesNet, list[dict[str, Any]]]:
        with global_stream(seed, "initialization", 0, torch.device("cpu")):
            x, y = lesson.splits["train"].batch(torch.arange(1))
            network = self._network(scheme, x.shape[1], y.shape[1], spreads=True)
        table = TrainingTable(
            batch_size=int(self.batch_size),
            learning_rate=float(self.learning_rate),
            weight_decay=float(self.weight_decay),
            average_decay=0.99,
            **lesson.schedule,
        )
        history = self._train(
            network,
            Task(REGRESSION, (2 * y.shape[1], y.shape[2]), error_and_spread_loss, ()),
            lesson.splits,
            table=table,
            stopping=lesson.stopping,
            seed=seed,
            rows_at_once=self._batch_steps,
            hidden=network.hidden_weights(),
        )
        return network.cpu().eval(), history

    @property
    def _batch_steps(self) -> int:
        """The samples that are made at once."""
        return max(1, self._encoding.batch_steps * _USUAL_ROWS // max(self._rows_read, _USUAL_ROWS))

    @property
    def _rows_read(self) -> int:
        return self.window_

    @staticmethod
    def _outputs(networks: Sequence[SeriesNet], x: Tensor) -> Tensor:
        return torch.stack([network.eval()(x) for network in networks]).mean(0)
