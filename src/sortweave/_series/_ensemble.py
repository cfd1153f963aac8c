"""What the forecaster and the imputer share: a few residual networks, and their scheme."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sortweave._arrays import Array
from sortweave._checks import check_choice, check_int
from sortweave._estimator import under_prefix
from sortweave._notes import notify
from sortweave._series._estimator import TRAINING_ARGUMENTS, SeriesEstimator
from sortweave._series._layout import Layout
from sortweave._series._network import LAYERS, SCHEMES, SeriesNet
from sortweave._series._notes import note_training_data, note_wild_readings
from sortweave._series._preprocessor import Signals
from sortweave._series._series import Series
from sortweave._series._sources import is_dense
from sortweave._series._spreads import error_and_spread_loss
from sortweave._series._windows import WindowSplit
from sortweave._tasks import REGRESSION, Task
from sortweave.graphs import Graph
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


_MOST_CELLS_FOR_BOTH = 40_000  # of a series, up to which "auto" tries both schemes
_USUAL_ROWS = 16  # that a sample reads
_CLEAR_LEAD = 0.02  # the other scheme must have so much less error, since one split is noisy


class TrainingPlan(NamedTuple):
    """What one network trains on, and how."""

    splits: dict[str, WindowSplit]
    schedule: dict[str, Any]
    stopping: EarlyStopping


class EnsembleEstimator(SeriesEstimator):
    window_: int
    _offsets: Tensor | None  # of the quantiles. An imputer of version 1 has none
    _encodes = True
    _usual_scheme = "computed"
    _direct_gain: float = 0

    def _check_options(self) -> None:
        super()._check_options()
        for name in ("members", "blocks"):
            check_int(name, getattr(self, name))
        check_int("window", 1 if self.window is None else self.window)
        check_choice("layer", self.layer, LAYERS)
        check_choice("scheme", self.scheme, SCHEMES)

    @property
    def scheme_(self) -> str | None:
        check_is_fitted(self)
        return self._scheme if self.layer == "learned" else None

    @property
    def graph_(self) -> Graph:
        return self._graph_for(self._scheme)

    def _graph_for(self, scheme: str) -> Graph:
        sources = self.preprocessor_.sources
        return self.preprocessor_.named(
            sources.useful if scheme == "computed" else sources.correlated
        )

    def _given_graph(self, layout: Layout) -> Graph:
        if is_dense(graph := super()._given_graph(layout)):
            notify(
                f"The graph has {graph.num_edges // graph.num_nodes} edges a sensor. Kept the "
                f"{self.neighbors} of each that correlate best; `neighbors` sets how many."
            )
        return graph

    def _note_data(self, signals: Signals) -> None:
        note_training_data(signals)

    def _without_graph(self, series: Series) -> Self:
        """The same network, fitted with each sensor on its own."""
        Reporter(self.verbose).say("Fitting the same network with no graph.")
        return clone(self).set_params(graph=None, neighbors=1, layer="none")._fitted_copy(series)

    def _signals(
        self, series: Series, ahead: Array | None = None, *, hindsight: bool = True
    ) -> Signals:
        """The user's own series as the networks read it, with a note on what they leave out."""
        note_wild_readings(
            signals := self.preprocessor_.signals(series, ahead, hindsight=hindsight)
        )
        return signals

    def _network(self, scheme: str, features: int, outputs: int, *, spreads: bool) -> SeriesNet:
        return SeriesNet(
            self._graph_for(scheme),
            features,
            outputs,
            spreads=spreads,
            direct_gain=self._direct_gain,
            maps=int(self.maps),
            blocks=int(self.blocks),
            kernel_size=int(self.kernel_size),
            layer=self.layer,
            owa_features=int(self.owa_features),
            dropout=float(self.dropout),
            edge_features=self.preprocessor_.sources.features if scheme == "computed" else None,
        ).float()

    def _member(self, plan: TrainingPlan, seed: int, member: int) -> SeriesNet:
        """A new network, whose epochs join the history. The first one settles the scheme."""
        Reporter(self.verbose).say(f"Network {member + 1} of {self.members}")
        if member == 0:
            self._scheme = self._first_scheme
        network, history = self._trained(plan, self._scheme, seed + member)
        if member == 0 and self._tries_both(plan):
            other = "free" if self._scheme == "computed" else "computed"
            Reporter(self.verbose).say(f"The same with a {other} scheme, to compare")
            rival, its_history = self._trained(plan, other, seed)
            losses = [plan.stopping.best(h)["validation_loss"] for h in (history, its_history)]
            if losses[1] < (1 - _CLEAR_LEAD) * losses[0]:
                self._scheme, network, history = other, rival, its_history
        self.history_ += [{"member": member, **epoch} for epoch in history]
        return network

    @property
    def _first_scheme(self) -> str:
        if self.layer != "learned":
            return "free"
        return self._usual_scheme if self.scheme == "auto" else self.scheme

    def _tries_both(self, plan: TrainingPlan) -> bool:
        cells = plan.splits["train"].size * len(self.preprocessor_.layout.sensors)
        undecided = self.layer == "learned" and self.scheme == "auto"
        return undecided and "validation" in plan.splits and cells <= _MOST_CELLS_FOR_BOTH

    def _trained(
        self, plan: TrainingPlan, scheme: str, seed: int
    ) -> tuple[SeriesNet, list[dict[str, Any]]]:
        with global_stream(seed, "initialization", 0, torch.device("cpu")):
            x, y = plan.splits["train"].batch(torch.arange(1))
            network = self._network(scheme, x.shape[1], y.shape[1], spreads=True)
        table = TrainingTable(
            batch_size=int(self.batch_size),
            learning_rate=float(self.learning_rate),
            weight_decay=float(self.weight_decay),
            average_decay=0.99,
            **plan.schedule,
        )
        history = self._train(
            network,
            Task(REGRESSION, (2 * y.shape[1], y.shape[2]), error_and_spread_loss, ()),
            plan.splits,
            table=table,
            stopping=plan.stopping,
            seed=seed,
            rows_at_once=self._batch_steps,
            hidden=network.hidden_weights(),
        )
        return network.cpu().eval(), history

    @property
    def _batch_steps(self) -> int:
        """The samples that are made at once."""
        return max(
            1, self.preprocessor_.batch_steps * _USUAL_ROWS // max(self._rows_read, _USUAL_ROWS)
        )

    @property
    def _rows_read(self) -> int:
        return self.window_

    @staticmethod
    def _outputs(networks: Sequence[SeriesNet], x: Tensor) -> Tensor:
        return torch.stack([network.eval()(x) for network in networks]).mean(0)

    def _pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        if self._offsets is not None:
            tensors["offsets"] = self._offsets
        own = {"window": self.window_, "networks": len(self.networks_), "scheme": self._scheme}
        return super()._pack(tensors) | own

    def _unpack(self, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> None:
        super()._unpack(content, tensors, graph)
        self.scheme = content["options"].get("scheme", "free")  # the only one in version 1
        self.window_, self._scheme = content["window"], content.get("scheme", "free")
        self._offsets, state = tensors.get("offsets"), under_prefix("networks.", tensors)
        features, outputs = state["0.input.weight"].shape[1], len(state["0.output.bias"])
        self.networks_ = [
            self._network(self._scheme, features, outputs, spreads=self._offsets is not None)
            for _ in range(content["networks"])
        ]
        torch.nn.ModuleList(self.networks_).eval().load_state_dict(state)
