"""What the estimators of a series share: how they read it, and what they learn first."""

from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn import get_config
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sortweave._arrays import Array
from sortweave._checks import check_choice, check_int
from sortweave._errors import UserValueError
from sortweave._estimator import SERIES_KIND, NetworkEstimator, given_graph
from sortweave._quantities import Declared
from sortweave._series._layout import Layout
from sortweave._series._preprocessor import Preprocessor
from sortweave._series._series import Series
from sortweave._series._user_table import UserTable
from sortweave._tables import FINDS_NO_CODES, column_name
from sortweave.graphs import Graph

GRAPH_ARGUMENT = """graph: A `Graph`, an adjacency matrix, or a graph from NetworkX or PyTorch
            Geometric. Named nodes are matched to a data frame's columns, and self-loops are added.
            None infers it from the series."""
QUANTITY_ARGUMENTS = """quantities: What some columns or channels measure, as in
            {"wind_dir": "direction"}: "level", "amount", "counter", "direction" or "state". The
            others are found from the readings.
        limits: The lowest and the highest value of some, as in {"rh": (0, 100)}. Either may be
            None. By default they are those that the readings rest at, or the quantity implies."""
QUANTITY_ATTRIBUTES = """quantities_, limits_: For each channel, or each column where they differ,
            as given or as found. `limits_` leaves out those that have none."""
TRAINING_ARGUMENTS = """device: "cpu", "cuda", "cuda:N" or "auto", for training. The fitted model
            is on the CPU.
        deterministic: If false, a GPU may use faster kernels that do not repeat bit for bit.
        verbose: Report each epoch on standard error.
        random_state: Fixes the weights, the batches and all else that is drawn.
        missing: "auto" takes a value that repeats far outside the rest of its column, such as
            -9999, for a missing reading. "none" keeps every number."""


class SeriesEstimator(NetworkEstimator):
    preprocessor_: Preprocessor
    history_: list[dict[str, Any]]
    quantities: Any
    limits: Any
    _encodes: ClassVar[bool] = False  # whether its preprocessor applies the quantities
    _stored_kind = SERIES_KIND

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "networks_")

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("missing", self.missing, ("auto", FINDS_NO_CODES))
        for name in ("kernel_size", "batch_size"):
            check_int(name, getattr(self, name))
        if self.season is not None and check_int("season", self.season, 0) == 1:
            raise UserValueError("season must be at least 2 rows, or 0 for none; found 1.")

    def fit(self, series: Any, y: None = None) -> Self:
        """Learn from all the rows of a series, which may have gaps and faults. `y` is not used."""
        self._check_options()
        return self._fit(self._series_of(series))

    def _series_of(self, table: Any) -> Series:
        """A user's table to fit on."""
        return self._with_quantities(Series.of(self._given(table)))

    def _given(self, table: Any) -> UserTable:
        given = UserTable.of(table, "The series", self._named_columns())
        return given.without_codes(None if self.missing == FINDS_NO_CODES else {})

    def _named_columns(self) -> list[str]:
        """Those that the arguments name, which are readings whatever their headings."""
        named = [each for each in (self.quantities, self.limits) if isinstance(each, dict)]
        return [str(name) for each in named for name in each]

    def _with_quantities(self, series: Series) -> Series:
        return series.with_found_quantities(Declared(self.quantities, self.limits))

    def _fit_preprocessor(self, series: Series, *, ahead: bool) -> Preprocessor:
        self.__dict__.pop("networks_", None)  # a fit that fails must not leave half of each
        self.preprocessor_ = Preprocessor.of(
            series,
            graph=None if self.graph is None else self._given_graph(series.layout),
            neighbors=int(self.neighbors),
            season=None if self.season is None else int(self.season),
            ahead=ahead,
            encodes=self._encodes,
        )
        return self.preprocessor_

    def _given_graph(self, layout: Layout) -> Graph:
        return given_graph(
            self.graph, len(layout.sensors), layout.sensors if layout.named else None
        )

    def _read(self, table: Any, what: str = "The series") -> Series:
        check_is_fitted(self)
        return self.preprocessor_.read(table, what)

    def _pack(self, tensors: dict[str, Tensor]) -> dict[str, Any]:
        tensors |= torch.nn.ModuleList(self.networks_).state_dict(prefix="networks.")
        return self.preprocessor_.pack(tensors)

    def _unpack(self, content: dict[str, Any], tensors: dict[str, Tensor], graph: Graph) -> None:
        self.preprocessor_ = Preprocessor.unpack(content, tensors, graph)
        # The file holds a dict as pairs, and a tuple as a list.
        if self.quantities is not None:
            self.quantities = {_as_tuple(name): kind for name, kind in self.quantities}
        if self.limits is not None:
            self.limits = {_as_tuple(name): tuple(ends) for name, ends in self.limits}

    @property
    def n_features_in_(self) -> int:
        check_is_fitted(self)
        return len(self.preprocessor_.layout.keys)

    @property
    def feature_names_in_(self) -> Array:
        check_is_fitted(self)
        if not (layout := self.preprocessor_.layout).named:
            raise AttributeError("feature_names_in_ needs a fit on a frame with named columns.")
        return np.array(list(map(column_name, layout.keys)), object)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns that the estimator returns: all but the covariates."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        layout = self.preprocessor_.layout
        return names[[channel in layout.targets for channel, _ in layout.keys]]

    def _for_output(self, table: Any, given: UserTable) -> Any:
        """A transformer's table, as `set_output` needs it."""
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        if (output or get_config()["transform_output"]) == "default":
            return table
        # scikit-learn names the columns by their places, so they must be in the fitted order.
        columns = self.preprocessor_.layout.columns(given)
        if isinstance(table, np.ndarray):
            return table.reshape(len(table), -1)[:, columns]
        return table.iloc[:, given.places[columns]]

    @property
    def quantities_(self) -> dict[str, str]:
        check_is_fitted(self)
        return self.preprocessor_.layout.by_name(self.preprocessor_.quantities, attrgetter("kind"))

    @property
    def limits_(self) -> dict[str, tuple[float | None, float | None]]:
        check_is_fitted(self)
        fitted = self.preprocessor_
        limits = fitted.layout.by_name(fitted.quantities, attrgetter("low", "high"))
        return {name: ends for name, ends in limits.items() if ends != (None, None)}

    @property
    def season_(self) -> int | None:
        return self.preprocessor_.season

    @property
    def sources_(self) -> pd.DataFrame:
        check_is_fitted(self)
        sensors, sources = self.preprocessor_.layout.sensors, self.preprocessor_.sources
        if len(sensors) > 1 and not sources.ranked.numel():
            raise AttributeError("This model was stored without its sources. Fit it again.")
        return sources.table(sensors, self.neighbors - 1)


def _as_tuple(name: Any) -> Any:
    return tuple(name) if isinstance(name, list) else name
