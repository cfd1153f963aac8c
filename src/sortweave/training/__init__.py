"""One trainer, driven by recipes."""

from sortweave._errors import DivergedError
from sortweave.training._augment import center_crop
from sortweave.training._catalog import Catalog, recipe_names, recipe_text
from sortweave.training._checkpoint import Checkpoint
from sortweave.training._code import BuiltModel, FunctionCode
from sortweave.training._devices import hardware, resolve_device, using_threads
from sortweave.training._factories import (
    Factory,
    check_options,
    find_function,
    importable,
    label_of,
    located,
)
from sortweave.training._fit import fit
from sortweave.training._folder import RunFolder
from sortweave.training._identity import fingerprint, settings_of, user_code
from sortweave.training._objective import Functions
from sortweave.training._prepared import PreparedData
from sortweave.training._progress import Reporter
from sortweave.training._randomness import global_stream
from sortweave.training._recipe import Amount, Natural, Recipe, TomlTable, TrainingTable
from sortweave.training._recipe_reader import (
    apply_overrides,
    check_recipe,
    data_beside,
    read_tables,
)
from sortweave.training._result import OutOfTimeError, Result
from sortweave.training._run import GivenData, Run, as_dataset, load_data, model_origin
from sortweave.training._stopping import EarlyStopping
from sortweave.training._trainer import Trainer
from sortweave.training._validation import validate

__all__ = ["DivergedError", "Result", "fit", "recipe_names", "recipe_text"]
