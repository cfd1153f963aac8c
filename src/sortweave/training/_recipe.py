"""What a recipe may say. Every key and default here is part of the stored format."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sortweave._errors import UserValueError

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
# A list passes for a tuple, but its items are still checked strictly.
_FROM_LIST = Field(strict=False)

VERSION = 1


class TomlTable(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class DataTable(TomlTable):
    name: str = "digits"
    scramble: bool = False
    keep_nodes: Annotated[float, Field(gt=0, le=1)] = 1.0
    standardize: Literal["none", "channel", "node"] = "none"
    validation: Fraction = 0.0
    train_limit: Count | None = None
    test_limit: Count | None = None
    download: bool = True
    task: Literal["classification", "regression"] | None = None
    split: Literal["random", "time", "group"] | None = None
    standardize_targets: bool | None = None


class AugmentTable(TomlTable):
    flip: bool = False
    pad: Natural = 0
    crop: Count | None = None
    brightness: Amount = 0.0
    contrast: Annotated[float, Field(ge=0, le=1)] = 0.0


_GRAPH_KEYS = {
    "grid": {"power"},
    "window": {"size", "stride"},
    "covariance": {"k", "density", "absolute", "weighted", "power"},
    "infer": {"power"},
    "knn": {"k", "power"},
    "data": {"power"},
}


class GraphTable(TomlTable):
    kind: Literal["grid", "window", "covariance", "infer", "knn", "data"]
    power: Count = 1
    size: Count = 5
    stride: Count = 1
    k: Count | None = None
    density: Annotated[float, Field(gt=0, le=1)] | None = None
    absolute: bool = False
    weighted: bool = False

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        allowed = _GRAPH_KEYS[self.kind]
        if unused := self.model_dump(exclude_defaults=True).keys() - allowed - {"kind"}:
            raise UserValueError(
                f"a {self.kind} graph takes {', '.join(sorted(allowed))}; found {min(unused)}"
            )
        if self.kind == "knn" and self.k is None:
            raise UserValueError("a knn graph needs k; found none")
        if self.kind == "covariance" and (self.k is None) == (self.density is None):
            found = "neither" if self.k is None else "both (remove one with --set graph.k=)"
            raise UserValueError(f"a covariance graph needs one of k and density; found {found}")
        return self


class ModelTable(TomlTable):
    """A name, and the keyword arguments for that network or factory."""

    model_config = ConfigDict(extra="allow")

    name: str

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class TrainingTable(TomlTable):
    epochs: Natural = 10
    frozen_epochs: Natural = 0
    batch_size: Count = 128
    drop_last: bool = False
    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: Annotated[float, Field(gt=0)] = 1e-3
    momentum: Fraction | None = None
    beta2: Fraction = 0.999
    schedule: Literal["constant", "one_cycle"] = "constant"
    milestones: Annotated[tuple[Count, ...], _FROM_LIST] = ()
    milestone_factor: Amount = 0.1
    frozen_factor: Amount = 1.0
    l2: Amount = 0.0
    weight_decay: Amount = 0.0
    regularize: Annotated[tuple[str, ...], _FROM_LIST] = ("*",)
    average_decay: Fraction = 0.0
    precision: Literal["float32", "bfloat16", "float16"] = "float32"
    test_every_epoch: bool = False
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    deterministic: bool = True
    channels_last: bool = False
    cudnn_benchmark: bool = False
    compile: bool = False
    patience: Count | None = None
    loss: str | None = None
    metric: str | None = None

    @property
    def total_epochs(self) -> int:
        return self.epochs + self.frozen_epochs

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.total_epochs:
            raise UserValueError("epochs and frozen_epochs must add up to at least 1; found 0")
        if self.schedule == "one_cycle" and self.momentum is not None:
            raise UserValueError(
                f"one_cycle sets the momentum itself, so leave it out; found {self.momentum}"
            )
        if self.cudnn_benchmark and self.deterministic:
            raise UserValueError(
                "cudnn_benchmark picks kernels by timing them, so two runs may differ; set "
                "deterministic = false beside it"
            )
        return self


class Recipe(TomlTable):
    version: Annotated[int, Field(ge=1)] = VERSION
    description: str = ""
    data: DataTable = DataTable()
    augment: AugmentTable = AugmentTable()
    graph: GraphTable | None = None
    model: ModelTable | None = None
    training: TrainingTable = TrainingTable()

    def record(self) -> dict[str, Any]:
        """As a result holds it. People share those, so a data file goes without its folder."""
        tables = self.model_dump(mode="json")
        tables["data"]["name"] = Path(self.data.name).name
        return tables
