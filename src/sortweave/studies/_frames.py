"""The contents of runs.csv and summary.csv. Their columns are part of the stored format."""

from typing import Any

import pandas as pd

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
    rows = [
        {
            **outcome.result,
            "variant": sample.name,
            "repeat": outcome.repeat,
            "score": score,
            "epochs": len(outcome.result["history"]),
            "epoch_seconds": outcome.epoch_seconds,
            "folder": f"runs/{outcome.folder.name}",
        }
        for sample in analysis.samples
        for outcome, score in zip(sample.outcomes, sample.scores, strict=True)
    ]
    return _frame(rows, _RUN_COLUMNS)


def summary_frame(analysis: Analysis) -> pd.DataFrame:
    return _frame([_summary_row(*row) for row in analysis.rows], _SUMMARY_COLUMNS)


def _summary_row(sample: Sample, comparison: Comparison | None) -> dict[str, Any]:
    row = {
        "variant": sample.name,
        "runs": len(sample.outcomes),
        "mean": sample.mean,
        "std": sample.std,
        "diverged": sample.diverged,
        "split": sample.split,
        "epoch_seconds": sample.epoch_seconds,
    }
    if comparison is not None:
        row |= vars(comparison) | {"variant": sample.name, "reference": comparison.reference.name}
        row["ci_low"], row["ci_high"] = comparison.interval
    if (published := sample.entry.published) is not None:
        for column, percent in [("mean", published.accuracy), ("std", published.std)]:
            row[f"published_{column}"] = percent and round(percent / 100, 12)
        row["published_settings"] = "same" if sample.as_published else "different"
    return row
