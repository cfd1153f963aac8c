"""What users' programs and folders depend on, seen through public names alone.

fixtures/v1/observed.json holds what these functions gave in the first release, and
fixtures/second_release/observed.json what they gave in the second, commit 202c05d.
"""

import inspect
import json
from dataclasses import is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer

from sortweave import data, studies, training
from sortweave._cli import app
from tests.helpers import command
from tests.public import public_names

CLASSES = np.repeat([0, 1, 2, 3], [24, 10, 5, 1])[np.arange(40) * 7 % 40]
NUMBERED = np.arange(80.0).reshape(40, 2) // 2  # each sample holds its own row number
TINY = {
    "seeds": 1,
    "data": {"train_limit": 20, "test_limit": 10},
    "model": {"name": "mnist_net", "first": "dense", "hidden": 2, "units": 2},
    "training": {"epochs": 1},
}
VARIANTS = {
    "plain": {},
    "scaled": {"data": {"standardize": "node", "validation": 0.25, "scramble": True}},
    "thinned": {"data.keep_nodes": 0.5, "augment.brightness": 0.1},
    "graph": {"graph": {"kind": "covariance", "k": 3}, "model": {"first": "graph", "maps": 1}},
    "trained": {"training": {"optimizer": "sgd", "milestones": [1], "average_decay": 0.5}},
}


def is_called(name, value):
    """Results are handed out, and exceptions raised, rather than built."""
    is_result = is_dataclass(value) and not hasattr(value, "get_params")
    return not (is_result or name.endswith("Error"))


def own_model(classes):
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, classes))


def _seeds(study, **options):
    """A run's seed is a digest of its identity."""
    runs = studies.estimate(study, workers=1, device="cpu", **options).runs
    return dict(zip(runs.variant, runs.seed.tolist(), strict=True))


def identities():
    given = data.Dataset.from_arrays(NUMBERED, np.array(list("abcd"))[CLASSES])
    return {
        "settings": _seeds(TINY | {"variants": VARIANTS}),
        "given data": _seeds(TINY | {"variants": {"a": {}}}, data=given),
    }


def own_model_identity():
    return _seeds(TINY | {"model": {}, "variants": {"a": {}}}, model=own_model)


def recipe_splits():
    whole = data.Dataset.from_arrays(NUMBERED, CLASSES)
    cut = data.load(whole, validation=0.25, train_limit=12, test_limit=5)
    parts = [whole.train, whole.test, cut.train, cut.validation, cut.test]
    return [part.x[:, 0, 0].int().tolist() for part in parts]


def result_keys():
    def keys(path):
        return sorted(json.loads(Path(path).read_text()))

    result = training.fit({k: TINY[k] for k in TINY if k != "seeds"}, out="run", progress=False)
    study = studies.run(TINY | {"variants": {"a": {}}}, out="study", workers=1, progress=False)
    found = {
        "epoch": list(result.history[0]),
        "runs.csv": list(study.runs),
        "summary.csv": list(study.summary),
        **{name: keys(name) for name in ("run/run.json", "run/result.json", "study/study.json")},
    }
    table = pd.DataFrame(np.sin(NUMBERED * [1, 2]), columns=["a", "b"]).assign(c=CLASSES % 2)
    table.to_csv("table.csv", index=False)
    for target in "bc":
        line = f"fit table.csv --target {target} --set max_epochs=1 --quiet --out {target}"
        app(line.split(), standalone_mode=False)
        scores = json.loads(Path(target, "result.json").read_text())["scores"]
        found[f"fit {target}"] = keys(f"{target}/result.json")
        found[f"fit {target} scores"] = [f"{m}: {key}" for m in scores for key in scores[m]]
    for folder in ("run", "study", "c"):
        found[f"{folder}/"] = sorted(path.name for path in Path(folder).glob("[!.]*"))
    return found


def signatures():
    """For each public function and method, its parameters as `name=default`, in their order."""
    callables = {}
    for name, value in public_names():
        if is_called(name, value):
            callables[name] = value
        for kind in getattr(value, "__mro__", ()):
            members = (
                key for key in vars(kind) if key[0] != "_" and "sortweave" in kind.__module__
            )
            callables |= {f"{name}.{key}": getattr(value, key) for key in members}
    return {
        name: str(
            inspect.Signature(
                p.replace(annotation=p.empty) for p in inspect.signature(value).parameters.values()
            )
        )[1:-1].split(", ")
        for name, value in callables.items()
        if inspect.isroutine(value) or inspect.isclass(value)
        if "__module__" in dir(value) and "sortweave" in value.__module__
    }


def flags():
    return {
        name: [f"{'/'.join(p.opts + p.secondary_opts)}={p.default}" for p in command.params]
        for name, command in typer.main.get_command(app).commands.items()
    }


# The defaults that changed on purpose, each with its upgrade step in the changelog.
_CHANGED = {
    "lower_is_better=False": "lower_is_better=None",
    "--lower-is-better=False": "--lower-is-better/--higher-is-better=None",
}


def broken_signatures(released):
    """The names whose arguments moved, went, changed their default, or came without one."""

    def split(parameters):
        star = [*parameters, "*"].index("*")
        return parameters[:star], set(parameters[star + 1 :])

    def holds(before, now):
        (placed, named), (placed_now, named_now) = split(before), split(now)
        added = {*placed_now[len(placed) :], *named_now - named}
        kept = placed_now[: len(placed)] == placed and named <= named_now
        return kept and all("=" in new for new in added)

    found = signatures()
    released = {name: [_CHANGED.get(each, each) for each in old] for name, old in released.items()}
    return [name for name, before in released.items() if not holds(before, found[name])]


def lost_flags(released):
    found = flags()
    wanted = [(name, _CHANGED.get(flag, flag)) for name in released for flag in released[name]]
    return [(name, flag) for name, flag in wanted if flag not in found[name]]


_SMALL = "--set max_epochs=2 --set maps=2"
_SERIES = f"{_SMALL} --set members=2 --set blocks=1"
_ROWS = f"fit recording.csv {_SMALL} --set hidden=2 --ignore time,trial"
_CUT = f"fit recording.csv {_SMALL} --set hidden=2 --target label --channels x,y"
COMMANDS = {
    "random": f"{_ROWS},subject --target label --seed 3 --split random",
    "group folds": f"{_ROWS} --target label --group subject --folds 3",
    "time folds": f"{_ROWS},subject,label --target a_x --split time --folds 2",
    "trials": f"{_CUT} --trial trial --group subject",
    "windows": f"{_CUT} --ignore trial,subject --window 4 --stride 2 --split random",
    "forecaster": f"forecast wide.csv --horizon 3 --known open {_SERIES}",
    "imputer": f"impute long.csv {_SERIES}",
}


def _keys(content, prefix=""):
    """Of nested dicts, joined by dots. A list of dicts has those of its first."""
    if isinstance(content, list) and content:
        return _keys(content[0], prefix)
    if not isinstance(content, dict):
        return []
    inner = [key for name in content for key in _keys(content[name], f"{prefix}{name}.")]
    return [prefix + name for name in content] + inner


def command_result(name):
    """Run in a folder with the second release's tables. Baselines' scores show the split."""
    command(f"{COMMANDS[name]} --quiet --out '{name}'")
    result = json.loads(Path(name, "result.json").read_text())
    untrained = ("constant guess", "last value", "season earlier", "linear interpolation")
    counts = ("training_rows", "test_rows", "origins", "hidden_cells", "filled_cells")
    return {
        "keys": _keys(result),
        "files": sorted(path.name for path in Path(name).glob("[!.]*")),
        "columns": {path.name: list(pd.read_csv(path)) for path in Path(name).glob("*.csv")},
        "counts": {key: result[key] for key in counts if key in result},
        "parts": [
            [p["name"], p["size"]] for key in ("folds", "groups") for p in result.get(key, ())
        ],
        "scores": {
            f"{model}: {key}": score
            for model, scores in result["scores"].items()
            for key, score in scores.items()
            if model in (*untrained, "linear model") and key in ("accuracy", "roc_auc", "mae")
        },
    }


def forecast_study_identity():
    return _seeds(
        {
            "function": "forecast",
            "score": "mae",
            "seeds": 1,
            "table": "wide.csv",
            "horizon": 3,
            "columns": {"known": ["open"]},
            "model": {"members": 1, "max_epochs": 1},
            "variants": {"learned": {}, "no-graph": {"model": {"layer": "none"}}},
        }
    )
