"""The contents of runs.csv and summary.csv. Their columns are part of the stored format."""

from typing import Any

import pandas as pd

from sortweave._tasks import ACCURACY
from sortweave.studies._analysis import Analysis, Comparison, Sample

_RUN_COLUMNS = {
    "variant": object,
    "repeat": int,
    "seed": int,
    "validation_accuracy": float,
    "test_accuracy": float,
    "status": object,
    "score": float,
    "epochs": int,
    "epoch_seconds": float,
    "parameters": int,
    "device": object,
    "threads": int,
    "folder": object,
}
_CALL_COLUMNS = {
    "variant": object,
    "repeat": int,
    "seed": int,
    "status": object,
    "score": float,
    "message": object,
    "seconds": float,
    "device": object,
    "threads": int,
    "folder": object,
}
_COMPARED_COLUMNS: dict[str, type] = {
    "variant": object,
    "repeat": int,
    "status": object,
    "score": float,
}
_SUMMARY_COLUMNS = {
    "variant": object,
    "reference": object,
    "runs": int,
    "mean": float,
    "std": float,
    "p_value": float,
    "p_holm": float,
    "difference": float,
    "ci_low": float,
    "ci_high": float,
    "detectable": float,
    "verdict": object,
    "diverged": int,
    "split": object,
    "epoch_seconds": float,
    "published_mean": float,
    "published_std": float,
    "published_settings": object,
}


def _frame(rows: list[dict[str, Any]], columns: dict[str, type]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def runs_frame(analysis: Analysis) -> pd.DataFrame:
    manifest = analysis.manifest
    rows = [
        {
            **{_returned(name): n for name, n in outcome.result.get("returned", {}).items()},
            **outcome.result,
            "variant": sample.name,
            "repeat": outcome.repeat,
            "status": outcome.status(manifest),
            "score": score,
            "epochs": len(outcome.history),
            "epoch_seconds": outcome.epoch_seconds,
            "folder": f"runs/{outcome.folder.name}",
        }
        for sample in analysis.samples
        for outcome, score in zip(sample.outcomes, sample.scores, strict=True)
    ]
    if manifest.compare_on:
        name = manifest.metric.name
        return _frame(
            rows, {key.replace("accuracy", name): kind for key, kind in _RUN_COLUMNS.items()}
        )
    if manifest.function:
        returned = {_returned(name): float for row in rows for name in row.get("returned", ())}
        return _frame(rows, _CALL_COLUMNS | returned)
    return _frame(rows, _COMPARED_COLUMNS | ({"pair": object} if manifest.paired_by else {}))


def _returned(name: str) -> str:
    taken = name in (*_CALL_COLUMNS, "returned", "epochs", "epoch_seconds", "hardware", "torch")
    return f"returned_{name}" if taken else name


def summary_frame(analysis: Analysis) -> pd.DataFrame:
    return _frame([_summary_row(*row) for row in analysis.rows], _SUMMARY_COLUMNS)


def _summary_row(sample: Sample, comparison: Comparison | None) -> dict[str, Any]:
    row = {
        "variant": sample.name,
        "runs": len(sample.outcomes),
        "mean": sample.mean,
        "std": sample.std,
        "diverged": sample.unscored,
        "split": sample.manifest.compare_on,
        "epoch_seconds": sample.epoch_seconds,
    }
    if comparison is not None:
        row |= vars(comparison) | {"variant": sample.name, "reference": comparison.reference.name}
        row["ci_low"], row["ci_high"] = comparison.interval
    if (published := sample.entry.published) is not None and sample.manifest.metric == ACCURACY:
        for column, percent in [("mean", published.accuracy), ("std", published.std)]:
            row[f"published_{column}"] = percent and round(percent / 100, 12)
        row["published_settings"] = "same" if sample.as_published else "different"
    return row
