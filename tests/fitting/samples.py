"""What `sortweave fit` makes of a table before it trains."""

from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

from sortweave._cli._fit import Fit
from sortweave._cli._options import as_flag
from sortweave._notes import collected_notes
from sortweave._tables import Columns, SampleOptions
from sortweave._wording import options_spelled_by
from sortweave.evaluation._evaluate import _job


def problem(table=None, targets=("label",), path=Path("table.csv"), seed=0, **options):
    """`options` are those of the table and of the split. `train` and `test` are the first fold."""
    if table is not None:
        table.to_csv(path, index=False)
    own = {each.name: options.pop(each.name) for each in fields(Fit) if each.name in options}
    with options_spelled_by(as_flag), collected_notes(quiet=True) as notes:
        work = Fit(SampleOptions(targets, **options), **own).read(path)
        job = _job(work.estimator.set_params(random_state=seed), work.X, **work.options)
        cautions = [*work.cautions, *job._leaks()]
    work.notes.extend(notes)
    (tested,) = work.options.get("test", [work.X])
    return SimpleNamespace(
        samples=work.X,
        folds=job.folds,
        train=work.X[job.folds[0].train],
        test=tested[job.folds[0].test],
        columns=Columns.model_validate(work.columns),
        nodes=work.nodes,
        task="classification" if work.X.y.ndim == 1 else "regression",
        notes=work.notes,
        cautions=cautions,
    )
