"""Scoring estimates of a series, and saying which model won."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft, stats

from sortweave._fitting._scores import OURS, verdict
from sortweave._reports import TextTable
from sortweave._tasks import MAE, RMSE
from sortweave.graphs import Array


@dataclass(frozen=True)
class SeriesScores:
    """Arrays are (times, ..., channels, sensors). The truth is NaN where nothing is scored."""

    truth: Array
    estimates: dict[str, Array]
    channels: list[str]
    overlap: float = 1  # the times in a row that share a reading

    @cached_property
    def _units(self) -> Array:
        """Several channels are pooled in units of their standard deviations."""
        if len(self.channels) == 1:
            return np.ones((1, 1))
        by_channel = np.moveaxis(self.truth, -2, 0).reshape(len(self.channels), -1)
        spreads = np.sqrt(mean_of((by_channel - mean_of(by_channel, 1)[:, None]) ** 2, 1))
        return np.where(spreads > 0, spreads, 1)[:, None]

    @property
    def title(self) -> str:
        return "MAE" if len(self.channels) == 1 else "scaled MAE"

    def errors(self, model: str) -> Array:
        return np.abs(self.estimates[model] - self.truth) / self._units

    def of(self, model: str, channel: int | None = None) -> dict[str, float]:
        errors = self.errors(model)
        errors = errors if channel is None else (errors * self._units)[..., channel, :]
        return {"mae": float(mean_of(errors)), "rmse": float(np.sqrt(mean_of(errors**2)))}

    def gap(self, model: str) -> tuple[float, float]:
        """The 95% interval of how much larger a baseline's MAE is."""
        gaps = (self.errors(model) - self.errors(OURS)).reshape(len(self.truth), -1)
        counts, mean = (~np.isnan(gaps)).sum(1), float(mean_of(gaps))
        deviations = (np.nansum(gaps, 1) - mean * counts)[counts > 0]
        margin = margin_of_mean(deviations / counts[counts > 0].mean(), self.overlap)
        return mean - margin, mean + margin

    def rival(self, metric: str = "mae") -> str:
        return min((m for m in self.estimates if m != OURS), key=lambda m: self.of(m)[metric])

    def answer(self) -> str:
        rival = self.rival()
        (ours, theirs), (low, high) = (self.of(m)["mae"] for m in (OURS, rival)), self.gap(rival)
        doubt = "" if low > 0 or high < 0 else "these rows"
        return verdict(
            rival, self.title, MAE.number(ours), MAE.number(theirs), theirs - ours, doubt
        )

    def cautions(self) -> list[str]:
        ours, rival = self.of(OURS), self.rival("rmse")
        if ours["mae"] < self.of(self.rival())["mae"] and ours["rmse"] > self.of(rival)["rmse"]:
            return [f"In RMSE, which stresses large errors, a baseline wins: the {rival}."]
        return []

    def table(self) -> TextTable:
        several = len(self.channels) > 1
        columns = [(metric, at) for at in range(len(self.channels)) for metric in (MAE, RMSE)]
        headings = [
            f">{m.title} of {self.channels[at]}" if several else f">{m.title}" for m, at in columns
        ]
        rows = [
            [
                model,
                *(metric.number(self.of(model, at)[metric.name]) for metric, at in columns),
                "" if model == OURS else self._span(model),
            ]
            for model in self.estimates
        ]
        note = (
            f"The last column is the 95% interval of how much larger a baseline's {self.title} is. "
            "It allows for errors that follow one another in time."
        )
        if several:
            note += " The scaled MAE counts each channel in its standard deviations."
        return TextTable("Scores", ["Model", *headings, ">Behind by"], rows, [note])

    def _span(self, model: str) -> str:
        """To the decimals of the score itself."""
        decimals, (low, high) = MAE.number(self.of(OURS)["mae"]).partition(".")[2], self.gap(model)
        if "e" in decimals or np.isnan(low):
            return MAE.span(low, high)
        return f"{low:+,.{len(decimals)}f} to {high:+,.{len(decimals)}f}"

    def record(self) -> dict[str, Any]:
        def plain(scores: dict[str, float]) -> dict[str, float | None]:
            return {key: None if np.isnan(value) else value for key, value in scores.items()}

        found: dict[str, Any] = {model: plain(self.of(model)) for model in self.estimates}
        for model, scores in found.items():
            if model != OURS:
                scores |= plain(dict(zip(("gap_low", "gap_high"), self.gap(model), strict=True)))
            if len(self.channels) > 1:
                scores["channels"] = {
                    c: plain(self.of(model, i)) for i, c in enumerate(self.channels)
                }
        return found


def mean_of(values: Array, axis: Any = None) -> Array:
    """Of those that are not NaN; NaN, with no warning, if all are."""
    counts = (~np.isnan(values)).sum(axis)
    return np.nansum(values, axis) / np.where(counts > 0, counts, np.nan)


def margin_of_mean(values: Array, overlap: float) -> float:
    """Half the 95% interval of the mean of a series whose values follow one another.

    Its slowest cosine waves tell how much such a mean varies (Lazarus, Lewis, Stock and Watson,
    2018). Fewer of them are used, the longer the values stay alike.
    """
    size, centered = len(values), values - values.mean()
    if size < 3:
        return np.nan
    alike = np.clip(centered[1:] @ centered[:-1] / max(centered @ centered, 1e-300), 0, 1)
    independent = min(size / max(overlap, 1), size * (1 - alike) / (1 + alike))
    waves = int(np.clip(min(0.4 * size ** (2 / 3), independent / 2), 2, size - 1))
    variance = np.mean(fft.dct(centered, norm="ortho")[1 : waves + 1] ** 2)
    return float(stats.t.ppf(0.975, waves) * np.sqrt(variance / size))
