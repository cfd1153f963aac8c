"""The usual summary features of a trial's channels, for the baselines."""

import warnings

import numpy as np

from sortweave._arrays import Array

_BLOCK_VALUES = 2**20
_PARTS = 4


def baseline_input(x: Array) -> Array:
    """The rows as they are, or trials as (trials, features)."""
    if x.ndim == 2:
        return x
    blocks = np.array_split(x, min(len(x), 1 + x.size // _BLOCK_VALUES))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a channel may have no reading in a trial
        return np.concatenate([_features(block).reshape(len(block), -1) for block in blocks])


def trial_lengths(x: Array) -> Array:
    """The steps of each trial, up to its last reading."""
    return x.shape[2] - np.argmax(~np.isnan(x[:, :, ::-1]).all((1, 3)), 1)


def _features(x: Array) -> Array:
    """The mean, the extremes and the mean of each quarter; the deviation; and Hudgins' four: mean
    absolute value, waveform length, zero crossings and slope sign changes, here for each step."""
    mean = np.nanmean(x, 2)
    centered, slopes = x - mean[:, :, None], np.diff(x, axis=2)
    lengths = trial_lengths(x)
    part = (np.arange(x.shape[2]) * _PARTS // lengths[:, None])[:, None, :, None]
    levels = [mean, np.nanmin(x, 2), np.nanmax(x, 2)]
    levels += [np.nanmean(np.where(part == each, x, np.nan), 2) for each in range(_PARTS)]
    sizes = [np.nanstd(x, 2), np.nanmean(np.abs(centered), 2), np.nanmean(np.abs(slopes), 2)]
    logarithms = [np.log(np.where(size > 0, size, np.nan)) for size in sizes]
    turns = [np.nanmean(np.abs(np.diff(np.sign(each), axis=2)), 2) for each in (centered, slopes)]
    return np.stack([*levels, *logarithms, *turns], 1)
