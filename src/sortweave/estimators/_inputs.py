"""X as users hold it: rows of a table, trials over time, or MNE's epochs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from sortweave._names import Nodes, match_nodes
from sortweave.graphs import Array


@dataclass(frozen=True)
class Trials:
    values: Array  # (trials, channels, times, nodes); NaN follows the end of a shorter one
    names: list[str] | None = None
    positions: Array | None = None
    rate: float | None = None  # samples a second

    def matched(self, names: Sequence[str] | None, rate: float | None) -> Array:
        """The values, with the nodes that a model was fitted on."""
        if rate and self.rate and not np.isclose(rate, self.rate, rtol=1e-3):
            raise ValueError(
                f"The epochs must be sampled at {rate:g} Hz, as in training; found {self.rate:g} "
                f"Hz. Use epochs.resample({rate:g})."
            )
        if not (names and self.names):
            return self.values
        wanted = Nodes.named("the model's channels", names)
        return self.values[..., match_nodes(wanted, Nodes.named("the epochs'", self.names)).places]


def as_trials(X: Any, with_bads: bool = False) -> Trials | None:
    """None for the rows of a table. `with_bads` has the channels marked as bad, as gaps."""
    parts = X if isinstance(X, list | tuple) and len(X) else [X]
    # scikit-learn's splitters make a list of single epochs.
    if all(hasattr(part, "get_montage") for part in parts):
        return _of_epochs(parts, with_bads)
    if len(shape_of(X)) != 4:
        return None
    if parts is X:
        return Trials(_padded([np.asarray(to_numpy(trial), float) for trial in X]))
    return Trials(np.asarray(to_numpy(X)))


def _of_epochs(parts: Any, with_bads: bool) -> Trials:
    import mne

    if not isinstance(parts[0], mne.BaseEpochs):
        raise TypeError(
            f"X must be MNE's Epochs; found {type(parts[0]).__name__}. Cut it with mne.Epochs or "
            "mne.make_fixed_length_epochs."
        )
    if len({(tuple(part.ch_names), part.info["sfreq"]) for part in parts}) > 1:
        raise ValueError(
            "The epochs in a list must share their channels and their rate; found that they "
            "differ. Use mne.equalize_channels, and resample."
        )
    info = parts[0].info
    with mne.use_log_level("error"):
        picked = parts[0][:1].load_data().pick("data", exclude=() if with_bads else "bads").ch_names
        trials = [trial for part in parts for trial in part.get_data(picked)]
    values = _padded([trial.T[None] for trial in trials])
    values[..., np.isin(picked, info["bads"])] = np.nan
    positions = np.array([info["chs"][info.ch_names.index(name)]["loc"][:3] for name in picked])
    placed = np.isfinite(positions).all() and positions.any(1).all()
    return Trials(values, picked, positions if placed else None, info["sfreq"])


def _padded(trials: list[Array]) -> Array:
    for index, trial in enumerate(trials):
        if trial.ndim != 3 or trial.shape[::2] != trials[0].shape[::2]:
            raise ValueError(
                "Each trial must be (channels, times, nodes), and differ from the first, "
                f"{trials[0].shape}, in its times alone; found {trial.shape} at index {index}."
            )
    channels, _, nodes = trials[0].shape
    values = np.full((len(trials), channels, max(t.shape[1] for t in trials), nodes), np.nan)
    for trial, into in zip(trials, values, strict=True):
        into[:, : trial.shape[1]] = trial
    return values


def shape_of(X: Any) -> tuple[int, ...]:
    """Of a list, as its first items have it."""
    if isinstance(X, list | tuple):
        return (len(X), *shape_of(X[0])) if len(X) else (0,)
    return tuple(getattr(X, "shape", ()))


def to_numpy(X: Any) -> Any:
    return X.detach().cpu().numpy() if isinstance(X, Tensor) else X


def flattened(X: Any) -> Any:
    """(rows, channels, nodes) as (rows, columns)."""
    return np.reshape(to_numpy(X), (len(X), -1)) if len(shape_of(X)) == 3 else to_numpy(X)


def readings(x: Array) -> Array:
    """A column for each channel of each node, and a row for each sample or step of a trial."""
    return x if x.ndim == 2 else x.swapaxes(1, 2).reshape(-1, x.shape[1] * x.shape[3])
