"""What the classifier and the regressor share."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sortweave._arrays import Array
from sortweave._checks import check_choice, check_flag, check_fraction, check_int
from sortweave._errors import UserValueError
from sortweave._estimator import SAMPLE_KIND, NetworkEstimator, seed_of, under_prefix
from sortweave._notes import ReadingWarning, notify
from sortweave._placement import cpu_by_default, moved
from sortweave._supervised._codes import with_found_codes, with_known_targets, without_fitted_codes
from sortweave._supervised._encoder import BinEncoder, EncodedNetwork
from sortweave._supervised._form import SampleForm, training_samples
from sortweave._supervised._graphs import graph_for, refuse_swapped_axes, steps_as_rows
from sortweave._supervised._input_samples import InputSamples, as_trials
from sortweave._supervised._network import DeepSignalNet, SignalNet
from sortweave._supervised._outliers import outlier_notes, refuse_foreign
from sortweave._supervised._preprocessor import SamplePreprocessor
from sortweave._supervised._procedure import Design, Procedure, rows_at_once
from sortweave._supervised._ranges import Ranges
from sortweave._supervised._trial_network import TrialNet, stride_for, within_trials
from sortweave._tables import FINDS_NO_CODES
from sortweave._tasks import Task
from sortweave.data import Scaling, Split, hold_out
from sortweave.graphs import Graph, knn, pack_graph, pack_graphs, subgraph, unpack_graphs
from sortweave.models import arguments_of

ARGUMENTS = """
    Args:
        graph: A `Graph`, an adjacency matrix, or a graph from NetworkX or PyTorch Geometric.
            Named nodes are matched to a data frame's columns, and self-loops are added. None
            infers it from the training rows, or for MNE's `Epochs` takes it from their montage.
        network: "shallow" is one graph layer and two dense ones. "deep" is a `GraphResNet` of up to
            three stages, whose graph is inferred by `graphs.infer`.
        encoding: "standard" gives the network each standardised reading. "bins" adds where it
            lies among its column's quantiles, which makes thresholds easy to learn. "auto" trains
            both, and keeps the bins if they are clearly better on the validation rows.
        neighbors: For the shallow network's inferred graph, each node's sources, itself included:
            those with the largest absolute correlation, or the nearest in a montage.
        channels: The values at each node in a two-dimensional X, one channel after another.
        maps: The output channels of the first graph layer. Each later stage doubles them.
        owa_features: Append this many ordered averages of the maps.
        hidden: The width of the shallow network's dense layer.
        dropout, learning_rate, weight_decay: For training, by AdamW.
        batch_size: By default from 32 to 512, growing with the rows.
        max_epochs: The most that it trains.
        validation_fraction: The fraction of the rows that decides when to stop. 0 uses every row
            and every epoch.
        validation_split: "random", or "time" for the last rows. `fit(X, y, groups=...)` holds out
            whole groups instead.
        device: "cpu", "cuda", "cuda:N" or "auto", for training. The fitted model is on the CPU.
        deterministic: If false, a GPU may use faster kernels that do not repeat bit for bit.
        verbose: Report each epoch on standard error.
        random_state: Fixes the split, the weights and the batches.
        strict: Refuse input that is plainly wrong: time on the axis of the nodes, labels that
            differ only in letter case, and new samples in another unit or span of time.
        missing: "auto" takes a value that repeats far outside the rest of its column, such as
            -9999, for a missing reading, and leaves out the samples that have one as their target.
            "none" keeps every number.{more}

    Attributes:
        graph_: The graph on the columns.
        encoding_: "standard" or "bins".
        network_: The torch module, from scaled input of shape (rows, channels, nodes), or trials,
            for `plots` and for gradients. The names of its parts may change.
        history_: For each epoch, a dict of `epoch`, `loss` and `validation_loss`.

    Shapes:
        X is (rows, nodes), (rows, channels x nodes) or (rows, channels, nodes). Each column is
        standardised by the training rows, and wild readings are clipped, with a warning. NaN is a
        missing reading. If the training rows have none, it stands for their mean.

        Trials are (trials, channels, times, nodes), a list of (channels, times, nodes) of any
        lengths, or MNE's `Epochs`. They have a network of their own, which trains on all of them
        for a fixed number of steps, with a rate that peaks at three times `learning_rate`. So
        `network`, `encoding`, `hidden` and the validation arguments are for rows alone.
    """


class _Prepared(NamedTuple):
    inputs: InputSamples
    rows: dict[str, Array]  # of each split
    task: Task
    targets: Tensor
    seed: int


@dataclass(eq=False, repr=False)
class SampleEstimator(NetworkEstimator):
    _stored_kind = SAMPLE_KIND

    graph: Any = None
    _: KW_ONLY
    network: str = "shallow"
    encoding: str = "auto"
    neighbors: int = 9
    channels: int = 1
    maps: int = 16
    owa_features: int = 0
    hidden: int = 128
    dropout: float = 0.5
    learning_rate: float = 1e-3
    weight_decay: float = 0.1
    batch_size: int | None = None
    max_epochs: int = 200
    validation_fraction: float = 0.15
    validation_split: str = "random"
    device: str = "cpu"
    deterministic: bool = True
    verbose: bool = False
    random_state: Any = None
    strict: bool = True
    missing: str = "auto"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _check_options(self) -> None:
        super()._check_options()
        check_flag("strict", self.strict)
        check_choice("missing", self.missing, ("auto", FINDS_NO_CODES))
        check_int("channels", self.channels)
        check_int("hidden", self.hidden)
        check_int("batch_size", 1 if self.batch_size is None else self.batch_size)
        check_fraction("validation_fraction", self.validation_fraction)
        check_choice("network", self.network, ("shallow", "deep"))
        check_choice("encoding", self.encoding, ("auto", "standard", "bins"))
        check_choice("validation_split", self.validation_split, ("random", "time"))

    def _check_options_for_trials(self) -> None:
        if self.network != "shallow" or self.encoding == "bins":
            raise UserValueError(
                f"Trials have one network and one encoding; found network={self.network!r} and "
                f"encoding={self.encoding!r}. Leave both out."
            )

    def _checked(self, X: Any, y: Any, **options: Any) -> tuple[InputSamples, Array]:
        self._check_options()
        if trials := as_trials(X):
            self._check_options_for_trials()
        inputs, y, self._form = training_samples(self, trials or X, y, self.channels, **options)
        self.n_features_in_ = math.prod(self._form.shape)
        return inputs, y

    def _note_data(self, prepared: _Prepared) -> None:
        for note in outlier_notes(prepared.inputs, self._preprocessor.ranges, fitting=True):
            notify(note)

    def _prepare(self, X: Any, y: Any, groups: Any) -> _Prepared:
        """The rows that decide when to stop shape nothing else."""
        finds_codes = self.missing != FINDS_NO_CODES
        if finds_codes and getattr(X, "codes", None) is None:
            X, y, groups = with_known_targets(X, y, groups, classifies=is_classifier(self))
        inputs, y = self._with_targets(X, y)
        inputs = with_found_codes(inputs) if finds_codes else replace(inputs, codes=None)
        self._codes = inputs.codes
        if self.strict and self.graph is None:
            refuse_swapped_axes(X, inputs)
        if groups is not None and np.shape(groups) != (len(y),):
            raise UserValueError(f"groups must have shape ({len(y)},); found {np.shape(groups)}.")
        seed, x, of_trials = seed_of(self.random_state), inputs.values, inputs.of_trials
        rows = {"train": np.arange(len(y))} if of_trials else self._split(y, groups, seed)
        task, targets = self._task(y, rows["train"])
        self._preprocessor = SamplePreprocessor.of(x if of_trials else x[rows["train"]])
        return _Prepared(inputs, rows, task, targets, seed)

    def _learn(self, prepared: _Prepared) -> None:
        inputs, rows, task, targets, seed = prepared
        signals = self._scaled(inputs.values, np.float32, keep_gaps=True)
        splits = {name: Split(signals, targets).rows(each) for name, each in rows.items()}
        del signals
        procedure = Procedure(self, replace(task, metrics=()), seed)
        if inputs.of_trials:
            self.graph_ = self._graph_of_trials(inputs, splits["train"].x)
            within = within_trials(splits["train"].x)
            gaps = bool((splits["train"].x.isnan() & within).any())
            self._design = Design(0, gaps, stride_for(int(within.sum(2).median())))
            network, self.history_ = procedure.on_trials(self._design, splits["train"])
        else:
            names = inputs.nodes or (inputs.columns if self._form.shape[0] == 1 else None)
            self.graph_ = self._graph_for(splits["train"].x.nan_to_num().numpy(), names)
            self._design, network, self.history_ = procedure.on_rows(splits)
        # In float64, a row's prediction does not depend on the rows beside it.
        self.network_: Any = network.cpu().double().eval()

    @property
    def encoding_(self) -> str:
        return "bins" if self._design.bins else "standard"

    def _with_targets(self, X: Any, y: Any) -> tuple[InputSamples, Array]:
        """The checked samples, and `y` as class numbers or as amounts."""
        raise NotImplementedError

    def _estimates(self, inputs: InputSamples) -> Array:
        """The classes' probabilities, or the amounts."""
        raise NotImplementedError

    def _task(self, y: Array, training_rows: Array) -> tuple[Task, Tensor]:
        """The task, and `y` as its loss takes it."""
        raise NotImplementedError

    def _graph_for(self, signals: Array, names: list[str] | None) -> Graph | None:
        return graph_for(
            self.graph, signals, names, None if self.network == "deep" else self.neighbors
        )

    def _graph_of_trials(self, trials: InputSamples, signals: Tensor) -> Graph | None:
        names = trials.nodes
        if self.graph is None and trials.positions is not None:
            graph = knn(trials.positions, self.neighbors)
            return subgraph(graph, np.arange(graph.num_nodes), names)
        return self._graph_for(np.nan_to_num(steps_as_rows(signals.numpy())), names)

    def _network(self, design: Design, outputs: int, **stages: Any) -> torch.nn.Module:
        """`stages` are a saved deep network's graphs and kernel sizes."""
        sizes: dict[str, Any] = {
            "outputs": outputs,
            "maps": self.maps,
            "dropout": self.dropout,
            "owa_features": self.owa_features,
        }
        if design.stride and self.graph_ is not None:
            return TrialNet(
                self.graph_,
                self._form.shape,
                stride=design.stride,
                flags_gaps=design.flags_gaps,
                **sizes,
            )
        encoder = BinEncoder(self._form.shape, design.bins, design.flags_gaps)
        network: torch.nn.Module
        if self.network == "deep" and self.graph_ is not None:
            stages = {"graph": self.graph_, **stages}
            network = DeepSignalNet(encoder.output_shape, **sizes, **stages)
        else:
            network = SignalNet(self.graph_, encoder.output_shape, hidden=self.hidden, **sizes)
        return network if design == Design() else EncodedNetwork(encoder, network)

    def _split(self, y: Array, groups: Any, seed: int) -> dict[str, Array]:
        if not self.validation_fraction:
            return {"train": np.arange(len(y))}
        classes = y if is_classifier(self) else None
        rows = hold_out(
            len(y), self.validation_fraction, self.validation_split, seed, classes, groups
        )
        return dict(zip(("train", "validation"), rows, strict=True))

    def _scaled(self, x: Array, dtype: Any, keep_gaps: bool) -> Tensor:
        scaled = torch.from_numpy(self._preprocessor.apply(x, dtype, keep_gaps))
        return scaled if x.ndim == 4 else scaled.unflatten(1, self._form.shape)

    def _new_inputs(self, X: Any) -> InputSamples:
        """X without codes for missing, once it is seen to be like that of training."""
        inputs = self._like_fitted(X)
        return inputs if inputs.codes is not None else self._without_codes(inputs)

    def _without_codes(self, inputs: InputSamples) -> InputSamples:
        return without_fitted_codes(inputs, self._codes, self._preprocessor.ranges)

    def _like_fitted(self, X: Any) -> InputSamples:
        check_is_fitted(self)
        if not self._design.stride:
            return self._form.new_rows(self, X)
        return self._form.new_trials(X, self.graph_.names if self.graph_ else None, self.strict)

    def _network_input(self, inputs: InputSamples, dtype: Any) -> Tensor:
        keep_gaps = inputs.of_trials or self._design.flags_gaps
        return self._scaled(inputs.values, dtype, keep_gaps)

    def _outlier_notes(self, inputs: InputSamples) -> list[ReadingWarning]:
        return outlier_notes(inputs, self._preprocessor.ranges, fitting=False)

    def _noted_inputs(self, X: Any) -> InputSamples:
        inputs = self._new_inputs(X)
        if self.strict:
            refuse_foreign(inputs, self._preprocessor.ranges, "set_params(strict=False)")
        for note in self._outlier_notes(inputs):
            notify(note)
        return inputs

    @torch.no_grad()
    @cpu_by_default()
    def _outputs(self, inputs: InputSamples) -> Tensor:
        x = self._network_input(inputs, np.float64)
        parts, weight = x.split(rows_at_once(x)), next(self.network_.eval().parameters())
        return torch.cat(
            [self.network_(moved(part, weight.device, weight.dtype)).cpu() for part in parts]
        )

    def _pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        state = self.network_.state_dict().items()  # trained in float32, so nothing is lost
        tensors |= {f"network.{key}": t.float() if t.is_floating_point() else t for key, t in state}
        tensors["scaling"] = torch.from_numpy(np.stack(self._preprocessor.scaling))
        tensors["ranges"] = torch.from_numpy(np.stack(self._preprocessor.ranges))
        names = getattr(self, "feature_names_in_", None)
        content: dict[str, Any] = {
            "graph": pack_graph(cast(Graph, self.graph_), "graph.", tensors),
            "shape": self._form.shape,
            "design": self._design._asdict(),
            "rate": self._form.rate,
            "span": self._form.span,
            "codes": self._codes,
            "feature_names": None if names is None else list(names),
        }
        if isinstance(inner := getattr(self.network_, "network", self.network_), DeepSignalNet):
            arguments = arguments_of(inner)
            graphs = pack_graphs(arguments["graph"], "stages.", tensors)
            content["stages"] = {"graph": graphs, "kernel_size": arguments["kernel_size"]}
        return content

    def _unpack(self, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> None:
        self.encoding = content["options"].get("encoding", "standard")  # the only one in version 1
        scaling = Scaling(*tensors["scaling"].numpy())
        if "ranges" in tensors:
            self._preprocessor = SamplePreprocessor(scaling, Ranges(*tensors["ranges"].numpy()))
        else:
            self._preprocessor = SamplePreprocessor.assuming_ranges(scaling)
        self._form = SampleForm(tuple(content["shape"]), content.get("rate"), content.get("span"))
        self._design = Design(**content.get("design", {}))
        self._codes = content.get("codes")
        self.graph_, self.n_features_in_ = graph, len(scaling.mean)
        if content["feature_names"] is not None:
            self.feature_names_in_ = np.array(content["feature_names"], dtype=object)
        if stages := content.get("stages", {}):
            stages["graph"] = unpack_graphs(stages["graph"], "stages.", tensors)
        outputs = len(content.get("classes") or tensors["target_scaling"][0])
        self.network_ = self._network(self._design, outputs, **stages).double().eval()
        self.network_.load_state_dict(under_prefix("network.", tensors))
