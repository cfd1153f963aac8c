"""What a study file may say. Every key and default here is part of the stored format."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from sortweave.training import Amount, Natural, TomlTable

VERSION = 1
MOST_RUNS = 100_000
RECIPE_TABLES = ("data", "augment", "graph", "model", "training")

Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names),
    Field(strict=False),
]
Seeds = Annotated[int, Field(ge=1, le=MOST_RUNS)]
Keys = dict[str, Any] | None
Percent = Annotated[float, Field(ge=0, le=100)]
EpochNumber = Annotated[int, Field(ge=1, strict=False)]  # a key in TOML and JSON is text


class Changes(TomlTable):
    """Keys of a recipe to set, in their tables, and others to remove."""

    data: Keys = {}
    augment: Keys = {}
    graph: Keys = {}
    model: Keys = {}
    training: Keys = {}
    unset: Names = ()

    @model_validator(mode="before")
    @classmethod
    def _nest_dotted_keys(cls, tables: Any) -> Any:
        if not isinstance(tables, dict):
            return tables
        nested = dict(tables)
        for key in tables:
            table, dot, name = str(key).partition(".")
            if dot and table in RECIPE_TABLES and isinstance(nested.get(table, {}), dict):
                nested[table] = nested.get(table, {}) | {name: nested.pop(key)}
        return nested

    @property
    def overrides(self) -> dict[str, Any]:
        overrides: dict[str, Any] = dict.fromkeys(self.unset)
        for name in RECIPE_TABLES:
            table = getattr(self, name)
            overrides |= {name: None} if table is None else {f"{name}.{k}": table[k] for k in table}
        return overrides


class Published(TomlTable):
    accuracy: Percent | None = None
    std: Amount | None = None
    seconds: Annotated[float, Field(gt=0)] | None = None
    error_by_epoch: dict[EpochNumber, Percent] = {}
    lowest_error: Percent | None = None  # over the epochs up to the last of those


class VariantTable(Changes):
    recipe: str | None = None
    reference: Names | None = None
    published: Published | None = None
    extra: bool = False


class ScaleTable(Changes):
    seeds: Seeds | None = None


class StudyKeys(TomlTable):
    """What a study of recipes and a study of a function share."""

    version: Annotated[int, Field(ge=1)] = VERSION
    description: str = ""
    source: str = ""
    seeds: Seeds = 10
    reference: Names | None = None
    score: str | None = None
    lower_is_better: bool | None = None
    grid: dict[str, Any] = {}


class StudyTable(StudyKeys, Changes):
    recipe: str | None = None
    compare_on: Literal["test", "validation"] = "test"
    keep_models: Natural = 1
    cuda: Changes = Changes()
    variants: dict[str, VariantTable] = {}
    scales: dict[str, ScaleTable] = {}


class FreeKeys(TomlTable):
    """Any other keys are the function's arguments."""

    model_config = ConfigDict(extra="allow")

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class FunctionVariant(FreeKeys):
    reference: Names | None = None


class FunctionScale(FreeKeys):
    seeds: Seeds | None = None


class FunctionStudyTable(StudyKeys, FreeKeys):
    model_config = ConfigDict(extra="allow")

    function: str | None = None
    variants: dict[str, FunctionVariant] = {}
    scales: dict[str, FunctionScale] = {}
