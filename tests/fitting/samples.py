"""What `sortweave fit` makes of a table before it trains."""

from pathlib import Path
from types import SimpleNamespace

from sortweave._cli._fit import read_work
from sortweave._cli._flags import FitFlags
from sortweave._cli._options import as_flag
from sortweave._io import Options
from sortweave._notes import held_notes
from sortweave._supervised import SampleJob
from sortweave._verdict import Request
from sortweave._wording import options_spelled_by


def problem(table=None, targets=("label",), path=Path("table.csv"), seed=0, **flags):
    """`train` and `test` are the first fold."""
    if table is not None:
        table.to_csv(path, index=False)
    with options_spelled_by(as_flag), held_notes() as notes:
        work = read_work(path, FitFlags(target=targets, **flags), Options())
        estimator = work.kind(**work.arguments, random_state=seed)
        job = SampleJob(estimator, Request(X=work.X, **work.options))
    (tested,) = work.options.get("test", [work.X])
    return SimpleNamespace(
        samples=work.X,
        folds=job.folds,
        train=work.X[job.folds[0].train],
        test=tested[job.folds[0].test],
        columns=work.table.columns,
        nodes=work.table.nodes,
        task=work.table.task,
        notes=list(notes),
        cautions=job._cautions,
        how=job._splitter.how,
    )
