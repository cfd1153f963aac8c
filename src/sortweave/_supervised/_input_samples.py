"""X as users hold it: rows of a table, trials over time, or MNE's epochs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from sortweave._arrays import Array, to_numpy
from sortweave._errors import UserTypeError, UserValueError, checking_input
from sortweave._names import Nodes, match_nodes
from sortweave._tables import Codes
from sortweave._wording import quoted

# How scikit-learn is to check readings.
NUMBERS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}
# MNE's data channels, and those of muscles.
_SIGNAL_KINDS = re.compile(r"eeg|csd|seeg|ecog|dbs|mag|grad|hb[or]|fnirs_.*|emg")


@dataclass(frozen=True)
class InputSamples:
    """Rows or trials, with what the user calls their parts. An estimator takes it as X."""

    # (rows, columns), or (trials, channels, times, nodes) with NaN after a shorter one's end.
    values: Array
    channels: int = 1  # among the columns of rows
    columns: list[str] | None = None
    nodes: list[str] | None = None
    rows: Array | None = None  # the label of each row, or in a table of each trial's steps
    source: str | None = None  # the file's name
    positions: Array | None = None
    rate: float | None = None  # samples a second
    span: tuple[float, float] | None = None  # of epochs, in seconds from their events
    # For missing, by the position of their column. None until they are looked for, and emptied.
    codes: Codes | None = None

    @classmethod
    def of(cls, X: Any) -> "InputSamples":
        """Whatever an estimator takes, as numbers."""
        if trials := as_trials(X):
            return trials
        with checking_input():
            return described(X, check_array(as_table(X), ensure_min_samples=0, **NUMBERS))

    def take(self, samples: Array | slice) -> "InputSamples":
        rows = np.arange(len(self.values)) if self.rows is None else self.rows
        return replace(self, values=self.values[samples], rows=rows[samples])

    @property
    def of_trials(self) -> bool:
        return self.values.ndim == 4

    def matched(self, names: Sequence[str] | None, rate: float | None) -> Array:
        """The values, with the nodes that a model was fitted on."""
        if rate and self.rate and not np.isclose(rate, self.rate, rtol=1e-3):
            raise UserValueError(
                f"The epochs must be sampled at {rate:g} Hz, as in training; found {self.rate:g} "
                f"Hz. Use epochs.resample({rate:g})."
            )
        if not (names and self.nodes):
            return self.values
        wanted = Nodes.named("the model's channels", names)
        return self.values[..., match_nodes(wanted, Nodes.named("the epochs'", self.nodes)).places]


def as_trials(X: Any, with_bads: bool = False) -> InputSamples | None:
    """The trials in X, or None if it holds rows. `with_bads` keeps MNE's bad channels, as gaps."""
    if isinstance(X, InputSamples):
        return X if X.of_trials else None
    parts = X if isinstance(X, list | tuple) and len(X) else [X]
    # scikit-learn's splitters make a list of single epochs.
    if all(hasattr(part, "get_montage") for part in parts):
        return _of_epochs(parts, with_bads)
    if len(shape_of(X)) != 4:
        return None
    if parts is X:
        return InputSamples(_padded([np.asarray(to_numpy(trial), float) for trial in X]))
    return InputSamples(np.asarray(to_numpy(X)))


def _of_epochs(parts: Any, with_bads: bool) -> InputSamples:
    import mne

    if not isinstance(parts[0], mne.BaseEpochs):
        raise UserTypeError(
            f"X must be MNE's Epochs; found {type(parts[0]).__name__}. Cut it with mne.Epochs or "
            "mne.make_fixed_length_epochs."
        )
    if len({(tuple(part.ch_names), part.info["sfreq"]) for part in parts}) > 1:
        raise UserValueError(
            "The epochs in a list must share their channels and their rate; found that they "
            "differ. Use mne.equalize_channels, and resample."
        )
    info = parts[0].info
    everywhere = set() if with_bads else set.intersection(*({*each.info["bads"]} for each in parts))
    signals = [
        n
        for n, kind in zip(info.ch_names, info.get_channel_types(), strict=True)
        if _SIGNAL_KINDS.fullmatch(kind)
    ]
    if not (picked := [name for name in signals if name not in everywhere]):
        raise UserValueError(
            "The epochs must have good channels of the brain or of muscles; found only "
            f"{quoted(sorted(set(info.get_channel_types())))}. Name theirs with set_channel_types."
        )
    # By number, since MNE refuses a name such as "eeg" that is also a kind of channel.
    numbers, trials = list(map(info.ch_names.index, picked)), []
    with mne.use_log_level("error"):
        for part in parts:
            values = np.array(part.get_data(numbers))
            values[:, np.isin(picked, part.info["bads"])] = np.nan
            trials += [trial.T[None] for trial in values]
    if not trials:
        raise UserValueError("Expected epochs; found that all were rejected. See their drop_log.")
    positions = np.array([info["chs"][number]["loc"][:3] for number in numbers])
    placed = np.isfinite(positions).all() and positions.any(1).all()
    return InputSamples(
        _padded(trials),
        nodes=picked,
        positions=positions if placed else None,
        rate=info["sfreq"],
        span=(float(parts[0].tmin), float(parts[0].tmax)),
    )


def _padded(trials: list[Array]) -> Array:
    for index, trial in enumerate(trials):
        if trial.ndim != 3 or trial.shape[::2] != trials[0].shape[::2]:
            raise UserValueError(
                "Each trial must be (channels, times, nodes), and differ from the first, "
                f"{trials[0].shape}, in its times alone; found {trial.shape} at index {index}."
            )
    channels, _, nodes = trials[0].shape
    values = np.full((len(trials), channels, max(t.shape[1] for t in trials), nodes), np.nan)
    for trial, into in zip(trials, values, strict=True):
        into[:, : trial.shape[1]] = trial
    return values


def rows_of(X: Any, rows: Array) -> Any:
    """Some samples of a user's X, in the same kind of container."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return X.iloc[rows] if isinstance(X, pd.DataFrame | pd.Series) else X[rows]


def shape_of(X: Any) -> tuple[int, ...]:
    """The shape of X. That of a list comes from its first items."""
    if isinstance(X, list | tuple):
        return (len(X), *shape_of(X[0])) if len(X) else (0,)
    return tuple(getattr(X, "shape", ()))


def as_table(X: Any, text_names: bool = True) -> Any:
    """Rows as scikit-learn takes them: in two dimensions, and with text for a frame's names."""
    if isinstance(X, InputSamples):
        return pd.DataFrame(X.values, columns=X.columns, copy=False) if X.columns else X.values
    if len(shape_of(X)) == 3:
        return np.reshape(to_numpy(X), (len(X), -1))
    if text_names and isinstance(X, pd.DataFrame) and (names := _column_names(X)):
        return X.set_axis(names, axis=1)
    return to_numpy(X)


def _column_names(X: Any) -> list[str] | None:
    """A frame's names as text. The numbers that pandas makes up are no names."""
    columns = list(getattr(X, "columns", ()))
    return None if columns == list(range(len(columns))) else list(map(str, columns))


def described(X: Any, values: Array) -> InputSamples:
    """The checked `values` of X's rows, with X's names for them."""
    if isinstance(X, InputSamples):
        return replace(X, values=values)
    shape = shape_of(X)
    return InputSamples(
        values,
        channels=shape[1] if len(shape) == 3 else 1,
        columns=_column_names(X),
        rows=X.index.to_numpy() if isinstance(X, pd.DataFrame) else None,
    )


def as_rows(x: Array) -> Array:
    """A column for each channel of each node, and a row for each sample or step of a trial."""
    return x if x.ndim == 2 else x.swapaxes(1, 2).reshape(-1, x.shape[1] * x.shape[3])
