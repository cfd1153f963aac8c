"""What users' programs and folders depend on, seen through public names alone.

fixtures/v1/observed.json holds what these functions gave in the first release.
"""

import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer

from docs.make_reference import public_names
from sortweave import data, studies, training
from sortweave._cli import app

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
        if not (hasattr(value, "__dataclass_fields__") or name.endswith("Error")):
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
