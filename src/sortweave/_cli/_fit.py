"""`sortweave fit`: from its flags to the samples, and what it asks of its job."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sortweave._checks import check_choice, check_int
from sortweave._cli._flags import FitFlags, listed_names
from sortweave._cli._runner import Work
from sortweave._errors import UserValueError
from sortweave._io import Options
from sortweave._supervised import ReceptiveGraphClassifier, ReceptiveGraphRegressor, samples_of
from sortweave._tables import FINDS_NO_CODES, SampleOptions, read_like, read_sample_table
from sortweave._tasks import CLASSIFICATION
from sortweave.data import SPLITS


def read_work(table: Path, flags: FitFlags, reading: Options) -> Work:
    split = flags.split or ("group" if flags.group else "time" if flags.time else None)
    _check(flags, split)
    given = SampleOptions(
        targets=flags.target or (),
        labels=flags.labels,
        task=flags.task,
        ignored=flags.ignore or (),
        group=flags.group,
        time=flags.time,
        time_format=flags.time_format,
        resample=flags.resample,
        in_time_order=split == "time",
        finds_groups=split in (None, "group") and not flags.test,
        finds_times=split is None and not flags.test,
        trial=flags.trial,
        window=flags.window,
        stride=flags.stride,
        channels=listed_names(flags.channels),
        missing=flags.missing or (),
        reading=reading,
    )
    found = read_sample_table(table, given)
    options: dict[str, Any] = {"split": split, "graph_control": flags.graph_control}
    if flags.test:
        tested = read_like(flags.test, found, replace(given, labels=flags.test_labels))
        options["test"] = (samples_of(tested),)
    elif flags.folds:
        options |= {"folds": flags.folds, "refit": True}
    else:
        options["test_share"] = flags.test_share
    kind = ReceptiveGraphClassifier if found.task == CLASSIFICATION else ReceptiveGraphRegressor
    # A split by time makes the job validate by time too.
    arguments = {"channels": found.columns.channels, "validation_split": "random"}
    arguments["missing"] = "auto" if given.finds_codes else FINDS_NO_CODES
    return Work(found, kind, arguments, samples_of(found), options)


def _check(flags: FitFlags, split: str | None) -> None:
    check_choice("--task", flags.task, ("auto", "classification", "regression"))
    check_choice("--split", split or "random", SPLITS)
    for name, least in [("folds", 2), ("window", 2), ("stride", 1)]:
        if (value := getattr(flags, name)) is not None:
            check_int(f"--{name}", value, least)
    cuts = flags.window or flags.trial
    if not (flags.target or flags.labels):
        raise UserValueError("Say what to predict, with --target COLUMN or --labels FILE.")
    if flags.stride and not flags.window:
        raise UserValueError("--stride needs --window; found none.")
    if flags.resample and not cuts:
        raise UserValueError("--resample needs --window or --trial; found neither.")
    if flags.time_format and not flags.time:
        raise UserValueError("--time-format needs --time; found none.")
    if flags.folds and flags.test:
        raise UserValueError("Give --folds or --test; found both.")
    if flags.test_labels and not flags.test:
        raise UserValueError("--test-labels needs --test; found none.")
    if flags.test and flags.labels and not flags.test_labels:
        raise UserValueError("--labels and --test need --test-labels.")
    if flags.time and split != "time" and not cuts:
        raise UserValueError("--time splits by time; found another split too.")
